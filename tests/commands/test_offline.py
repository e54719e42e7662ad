"""`fetch` and `doctor`."""

import json
import os
import shutil

import pytest

from tests.running import cli, start
from vqa_pipe.heads.models.rock.settings import CROSS_ENCODER, EMBEDDER


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Filled in one place, and then moved."""
    made = tmp_path_factory.mktemp("fetched") / "weights"
    result = cli("fetch", made, "--preset", "light", "--frames", "resnet18", "--head", "rock")
    assert result.exit_code == 0 and len(result.stdout.splitlines()) == 5
    yield made.rename(made.with_name("moved"))
    shutil.rmtree(made.parent)


@pytest.fixture
def cut_off(offline, tmp_path):
    """Run a command on a machine with no network, and nothing in the publishers' caches."""
    caches = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME"), str(tmp_path / "empty"))

    def run(*arguments, code=0):
        process = start(*arguments, cwd=tmp_path, env=os.environ | caches)
        out, err = process.communicate()
        assert process.returncode == code and "Traceback" not in err, err
        return out + err

    return run


def test_the_folder_is_all_that_an_offline_machine_needs(folder, cut_off, scenes, tmp_path):
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    rows = [
        f"hall/{n},where?,hall,hall,garden,{split},It is indoors." for n, split in enumerate(["train", "val"])
    ]
    (tmp_path / "qa.csv").write_text("\n".join(["video_id,question,answer,a0,a1,split,reason", *rows]))
    videos = [scenes[0] / f"hall/{number}.mp4" for number in range(2)]
    extract = [
        "extract",
        *videos,
        "--preset=light",
        "--frames=resnet18",
        "--fps=1",
        "--regions=none",
        "--id-prefix=hall/",
    ]
    assert "vqa-pipe fetch DIR" in cut_off(*extract, code=1)
    cut_off(*extract, "--weights", folder)
    assert cli("segment", "--store", tmp_path / "features.zarr").exit_code == 0
    cut_off("train", "qa.csv", "--out=run", "--head=rock", "--epochs=1", "--weights", folder)
    assert str(folder) not in json.dumps(json.loads((tmp_path / "run/run.json").read_text())["settings"])
    cut_off("ask", "run", videos[0], "where?", "--choice=hall", "--choice=garden", "--weights", folder)


def test_what_the_folder_has_is_not_fetched_again(folder, cut_off):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    cut_off("fetch", folder, "--frames", "timm/resnet18.a1_in1k", "--text-model", EMBEDDER)
    assert before == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_fetch_says_what_it_cannot_get(cut_off):
    assert "new/s3d-d76dad2f.pth by hand" in cut_off("fetch", "new", "--motion", "s3d", code=1)
    assert EMBEDDER in cut_off("fetch", "new", "--text-model", EMBEDDER, code=1)


def test_doctor_downloads_nothing_and_sees_the_folder(folder, cut_off):
    found = json.loads(cut_off("doctor", "--json", "--device", "cpu", "--weights", folder))
    assert found["weights"]["light"] == {"facebook/detr-resnet-50": True, "timm/resnet50.a1_in1k": False}
    assert found["weights"]["rock"] == {EMBEDDER: True, CROSS_ENCODER: True}
    assert found["runtime"]["device"] == "cpu" and found["decoders"]["codecs"]["h264"]
    assert found["problems"] == []


def test_doctor_names_missing_extras(monkeypatch):
    monkeypatch.setattr("vqa_pipe.extras.find_spec", lambda name: None if name == "h5py" else name)
    result = cli("doctor")
    assert result.exit_code == 0 and "Missing extras  hdf5: pip install h5py\n" in result.stdout

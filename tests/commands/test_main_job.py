"""extract, segment, train, evaluate and ask, one after the other."""

import json
import re
import shutil
import subprocess
import sys

import pytest

import vqa_pipe
from tests.media import write_video
from tests.running import FRAMES, cli, flags

SCENES = {"hall": 1, "garden": 2}
QUESTION = "where is this?"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    rows = ["video_id,question,answer,split"]
    for answer, seed in SCENES.items():
        for number, split in enumerate(["train"] * 3 + ["val", "test"]):
            path = folder / f"videos/{answer}/{number}.mp4"
            write_video(path, seconds=1, fps=8, seed=seed, first_number=9 * number)
            rows.append(f"{answer}/{number},{QUESTION},{answer},{split}")
    (folder / "qa.csv").write_text("\n".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert cli("extract", "videos", *flags(FRAMES)).exit_code == 0
        assert cli("segment").exit_code == 0
        assert cli("train", "qa.csv", "--out", "run", "--epochs", 5).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def in_job(job, monkeypatch):
    monkeypatch.chdir(job)


def test_the_run_answers_about_videos_that_it_did_not_train_on():
    assert json.loads(cli("evaluate", "qa.csv", "--run", "run", "--json").stdout)["score"] == 100
    answer = cli("ask", "run", "garden/4", QUESTION).stdout
    assert re.fullmatch(r"garden +\(confidence \d+%, from 0\.00 s to 1\.00 s\)\n", answer)


def test_a_new_file_gets_the_answer_of_the_stored_one_and_needs_no_store(tmp_path):
    stored = vqa_pipe.ask("run", "hall/4", QUESTION)
    new = vqa_pipe.ask("run", "videos/hall/4.mp4", QUESTION, tmp_path / "absent")
    assert (new.text, new.confidence) == ("hall", pytest.approx(stored.confidence, abs=0.01))


def test_a_run_keeps_to_its_own_streams_and_segmentation(tmp_path):
    store = shutil.copytree("features.zarr", tmp_path / "store")
    before = vqa_pipe.ask("run", "hall/4", QUESTION, store)
    vqa_pipe.extract("videos", store, **FRAMES, fps=2, frames_as="slow")
    vqa_pipe.train("qa.csv", tmp_path / "run", store, read={"frames": "slow"}, epochs=5)
    vqa_pipe.segment(store, method="windows", window=0.25)
    assert vqa_pipe.ask("run", "hall/4", QUESTION, store) == before
    assert vqa_pipe.ask(tmp_path / "run", "videos/hall/4.mp4", QUESTION).text == "hall"


def test_a_store_of_another_recipe_is_refused(tmp_path):
    vqa_pipe.extract("videos/hall/4.mp4", tmp_path, **FRAMES, fps=2)
    with pytest.raises(vqa_pipe.VqaPipeError, match=r"fps is 2\.0, not 4\.0"):
        vqa_pipe.ask("run", "4", QUESTION, tmp_path)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("extract absent.mp4 --preset light", 2, "absent.mp4"),
        ("ask run text.mp4 what?", 1, "not a video"),
        ("train columns.csv --out new", 1, "answer"),
        ("ask run nobody what?", 1, "has no video 'nobody'"),
        ("ask absent hall/4 what?", 1, "absent is not a run"),
        ("status --store absent", 2, "there is no store"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(job, command, code, message):
    (job / "text.mp4").write_text("not a video")
    (job / "columns.csv").write_text("video_id,question\nhall/0,where?\n")
    result = cli(*command.split())
    last = result.stderr.splitlines()[-1]
    assert result.exit_code == code and last.startswith("Error: ") and message in last


def test_help_and_status_load_nothing_heavy():
    script = (
        "import sys; from vqa_pipe.cli import main\n"
        "for arguments in ['--help'], ['status']: main(arguments, standalone_mode=False)\n"
        "print({'torch', 'av', 'zarr', 'dask', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("\nset()\n")


def test_the_demo_answers_about_the_users_own_videos(tmp_path):
    result = cli("demo", "videos/hall", "--out", tmp_path / "demo")
    assert result.exit_code == 0 and "4: what is seen most often?\n  answer " in result.stdout
    assert cli("demo", "videos/hall", "--out", "videos").exit_code == 2

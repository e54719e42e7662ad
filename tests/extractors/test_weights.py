"""Names, and where weights come from."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec

import pytest
import torch

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors import checkpoint, weights
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime


def test_a_timm_models_spellings_share_a_recipe():
    names = ["timm/resnet50.a1_in1k", "resnet50.a1_in1k", "resnet50"]
    first, *others = (resolve(Choice("frames", name, 4)).recipe for name in names)
    assert others == [first, first]


def test_a_copy_in_the_weights_folder_gives_the_same_recipe(tmp_path):
    expected = resolve(Choice("frames", "resnet18.a1_in1k", 4)).recipe
    snapshot = weights.hub_file("timm/resnet18.a1_in1k", "config.json", None).parent
    copy = shutil.copytree(snapshot, tmp_path / "timm" / "resnet18.a1_in1k")
    choice = Choice("frames", "resnet18.a1_in1k", 4.0, weights_dir=str(tmp_path))
    assert resolve(choice).recipe == expected
    (copy / "model.safetensors").write_bytes(b"damaged")
    assert resolve(choice).recipe != expected
    with pytest.raises(VqaPipeError, match="not a readable file of plain weights"):
        resolve(choice).load(Runtime("cpu"))


@pytest.mark.parametrize(
    ("choice", "complaint"),
    [
        (Choice("regions", "yolo", 4), "Known: fasterrcnn_resnet50_fpn, .*detr-resnet-50, detectron2:CONFIG"),
        (Choice("motion", "resnet50", 4), "Known: s3d, r2plus1d_18, r3d_18, i3d:FILE"),
        (Choice("frames", "?", 4), "Known: timm/resnet50.a1_in1k"),
        (Choice("frames", "resnet50.a1_in1", 4), "nearest it knows: resnet50.a1_in1k"),
        (Choice("motion", "i3d", 4), "i3d:FILE"),
        (Choice("regions", "detectron2:lazy.py", 4), "Only detectron2's YAML"),
        (Choice("regions", "facebook/detr-resnet-50", 4, class_names=("cat",)), "your own checkpoint"),
        (Choice("regions", "facebook/detr-resnet-50", 4, min_score=20), "from 0 to 1"),
        (Choice("regions", "facebook/detr-resnet-50", 4, max_regions=0), "at least 1"),
        (Choice("frames", "resnet50", 0), "above 0"),
    ],
)
def test_bad_choices_say_what_would_do(choice, complaint, offline):
    with pytest.raises(UsageError, match=complaint):
        resolve(choice)


@pytest.mark.skipif(find_spec("detectron2") is not None, reason="detectron2 is installed")
def test_a_missing_detectron2_is_named():
    with pytest.raises(VqaPipeError, match="needs detectron2, which is not installed"):
        resolve(Choice("regions", "detectron2:COCO-Detection/faster_rcnn_R_50_C4_3x", 4))


@pytest.mark.parametrize(
    ("kind", "model", "file"),
    [
        ("regions", "fasterrcnn_resnet50_fpn", "fasterrcnn_resnet50_fpn_coco-258fb6c6.pth"),
        ("regions", "facebook/detr-resnet-50", "facebook/detr-resnet-50/model.safetensors"),
        ("motion", "s3d", "s3d-d76dad2f.pth"),
        ("motion", "i3d:nowhere/rgb.pt", "rgb.pt"),
    ],
)
def test_missing_weights_stop_at_once(kind, model, file, tmp_path, offline):
    script = f"from vqa_pipe.extractors.catalog import *; resolve(Choice({kind!r}, {model!r}, 4))"
    environment = os.environ | {"TORCH_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    start = time.monotonic()
    process = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert time.monotonic() - start < 15
    message = process.stderr.splitlines()[-1]
    assert all(part in message for part in ("MissingWeightsError", file, "--weights DIR", "--preset light"))


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder that is served in place of torchvision's server."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(weights, "TORCHVISION_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_a_download_is_checked_and_then_kept(publisher, tmp_path):
    name, kept = f"net-{hashlib.sha256(b'right').hexdigest()[:8]}.pth", tmp_path / "torch/hub/checkpoints"
    (publisher / name).write_bytes(b"wrong")
    with pytest.raises(VqaPipeError, match="published hash"):
        weights.torchvision_file(name, None)
    assert not list(kept.iterdir())
    (publisher / name).write_bytes(b"right")
    assert weights.torchvision_file(name, None) == kept / name
    (publisher / name).unlink()
    assert weights.torchvision_file(name, None).read_bytes() == b"right"


@pytest.mark.parametrize("save", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_reading_weights_runs_no_code(save, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save({"model": MakesAFolder()}, tmp_path / "weights.pth")
    with pytest.raises(VqaPipeError, match="not a readable file of plain weights"):
        checkpoint.read(tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"bias": None}, "lacks 1"),
        ({"more": torch.ones(1)}, "1 tensors too many"),
        ({"bias": torch.ones(5)}, "size mismatch"),
    ],
)
def test_weights_must_fit_exactly(change, complaint, tmp_path):
    layer, path = torch.nn.Linear(2, 2), tmp_path / "weights.pth"
    torch.save(layer.state_dict() | change, path)
    with pytest.raises(VqaPipeError, match=complaint):
        checkpoint.load(layer, checkpoint.read(path), path)


def test_the_hub_client_caps_its_timeout_in_a_process_that_has_imported_nothing_else(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    script = "from vqa_pipe.pretrained import hub_client; print(hub_client().constants.HF_HUB_ETAG_TIMEOUT)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "86400\n"

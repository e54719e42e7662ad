import os
import shutil
import socket

import pytest

from tests.extractors import shapes


@pytest.fixture(scope="package", autouse=True)
def model_cache(tmp_path_factory):
    """Conversions start cold, and those of throwaway weights stay out of the user's cache."""
    folder = tmp_path_factory.mktemp("model-cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VQA_PIPE_CACHE", str(folder))
        yield folder
    shutil.rmtree(folder)


@pytest.fixture
def offline(monkeypatch):
    """Send every request to a loopback port that refuses it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            value = "" if name == "no_proxy" else f"http://127.0.0.1:{closed.getsockname()[1]}"
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        yield


@pytest.fixture(scope="package")
def published(tmp_path_factory):
    """Give a torchvision model's name, and get an untrained checkpoint under its published file name."""
    from tests.checkpoints import save_untrained

    folder, saved = tmp_path_factory.mktemp("published"), {}

    def path_of(name):
        if name not in saved:
            saved[name] = save_untrained(name, folder)
        return saved[name]

    yield path_of
    shutil.rmtree(folder)


@pytest.fixture(scope="package")
def fitted_detector(tmp_path_factory):
    """The checkpoint of a small torchvision Faster R-CNN that has learnt to find `shapes`."""
    from filelock import FileLock

    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "shapes.pth"  # once for all workers
    with FileLock(f"{path}.lock"):
        if not path.exists():
            fit_detector(path)
    return path


def fit_detector(path):
    import torch

    torch.manual_seed(0)
    model = shapes.torchvision_model(
        min_size=shapes.SIZE[0],
        rpn_post_nms_top_n_train=32,
        rpn_pre_nms_top_n_train=100,
        box_batch_size_per_image=32,
    )

    for block in model.backbone.body.values():
        if getattr(block, "use_res_connect", False):  # a network that starts shallow learns sooner
            torch.nn.init.constant_(block.block[-1][1].weight, 0.05)
    model.roi_heads.box_head.fc6.requires_grad_(False)  # most of the weights, and fine as it is

    def losses(scenes):
        pictures = [torch.from_numpy(scene.rgb).permute(2, 0, 1) / 255 for scene in scenes]
        truth = [{"boxes": torch.tensor(s.boxes), "labels": torch.tensor(s.labels) + 1} for s in scenes]
        return model(pictures, truth)

    shapes.fit(model, losses, steps=80)
    torch.save({"model": model.state_dict(), "epoch": 1}, path)

"""What the pipeline relies on, checked on a model of every family. detectron2 has its own file."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.checkpoints import i3d_checkpoint
from tests.extractors import shapes
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

WIDTHS = {"timm": 512, "detr": 256, "faster_rcnn": 1024, "s3d": 1024, "r2plus1d_18": 512, "i3d": 1024}
DETECTORS = ["detr", "faster_rcnn"]


@pytest.fixture
def choice(family, request):
    if family == "timm":
        return Choice("frames", "resnet18.a1_in1k", 4)
    if family == "detr":
        return Choice("regions", "facebook/detr-resnet-50", 4, max_regions=5, min_score=0)
    if family == "faster_rcnn":
        model = f"{shapes.TORCHVISION_MODEL}:{request.getfixturevalue('fitted_detector')}"
        return Choice("regions", model, 4, max_regions=5, class_names=shapes.NAMES)
    if family == "i3d":
        return Choice("motion", f"i3d:{i3d_checkpoint()}", 16)
    return Choice("motion", family, 16, weights_dir=str(request.getfixturevalue("published")(family).parent))


def two_inputs(extractor):
    size, window = extractor.view.crop or shapes.SIZE, extractor.window
    pictures = [shapes.scene(seed, (size[0], 224)).rgb[:, : size[1]] for seed in range(2 * window)]
    return np.stack(pictures).reshape(2, window, *size, 3).squeeze()


@pytest.mark.parametrize("family", WIDTHS)
def test_contract(family, choice):
    extractor, runtime = resolve(choice), Runtime("cpu")
    recipe, batch = extractor.recipe, two_inputs(extractor)
    assert recipe == json.loads(json.dumps(recipe))
    assert '"/' not in json.dumps(recipe) and ":" not in recipe["model"]
    assert (recipe["kind"], recipe["fps"], extractor.view.fps) == (choice.kind, choice.fps, choice.fps)
    assert extractor.window == (16 if choice.kind == "motion" else 1)

    model = extractor.load(runtime)
    assert "in_torch_fp32" not in runtime.made_with
    with ThreadPoolExecutor(3) as pool:
        together, (first,), (second,) = pool.map(model.run, [batch, batch[:1], batch[1:]])
    assert not np.array_equal(first["features"], second["features"])
    for result, alone in zip(together, [first, second], strict=True):
        for name in alone:
            np.testing.assert_allclose(result[name], alone[name], atol=1e-4)
        rows = len(result["features"])
        assert result["features"].shape == (rows, WIDTHS[family])
        assert np.isfinite(result["features"].astype(np.float16)).all()
        if choice.kind != "regions":
            assert (rows, list(result)) == (1, ["features"])
            continue
        boxes, scores, labels = result["boxes"], result["scores"], result["labels"]
        assert 0 < rows <= choice.max_regions
        assert (boxes.shape, scores.shape, labels.shape) == ((rows, 4), (rows,), (rows,))
        assert ((boxes >= 0) & (boxes <= 1)).all() and (boxes[:, :2] <= boxes[:, 2:]).all()
        assert list(scores) == sorted(scores, reverse=True) and scores[-1] >= choice.min_score
        assert set(labels) <= set(range(len(recipe["labels"])))


@pytest.mark.parametrize("family", ["timm", *DETECTORS])
def test_torch_batches_do_not_mix_their_inputs(choice):
    extractor = resolve(choice)
    model, batch = extractor.load(Runtime("cpu", "fp32")), two_inputs(extractor)
    together, alone = model.run(batch)[1], model.run(batch[1:])[0]
    for name in alone:
        np.testing.assert_allclose(together[name], alone[name], atol=1e-3)


@pytest.mark.parametrize("family", DETECTORS)
def test_a_picture_may_have_no_regions(family, choice):
    model = resolve(replace(choice, min_score=1)).load(Runtime("cpu"))
    (regions,) = model.run(np.full((1, 33, 47, 3), 120, np.uint8))
    found = {name: array.shape for name, array in regions.items()}
    assert found == {"features": (0, WIDTHS[family]), "boxes": (0, 4), "scores": (0,), "labels": (0,)}


@pytest.mark.parametrize("family", ["timm", "s3d", "i3d"])
def test_the_whole_picture_is_squeezed_to_the_size_of_the_crop(choice):
    cropped, whole = resolve(choice), resolve(replace(choice, whole_picture=True))
    assert (whole.view.scaled_size(480, 640), whole.view.crop) == (cropped.view.crop, None)
    assert whole.recipe != cropped.recipe

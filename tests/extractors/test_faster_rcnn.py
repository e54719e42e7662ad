import numpy as np
import pytest
import torch
import torchvision

from tests.checkpoints import fill_standard_cache
from tests.extractors import shapes
from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import faster_rcnn, weights
from vqa_pipe.extractors.catalog import PRESETS, resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

REFERENCE = Runtime("cpu", "fp32")


@pytest.fixture(scope="module")
def extractor(fitted_detector):
    model = f"{shapes.TORCHVISION_MODEL}:{fitted_detector}"
    return resolve(Choice("regions", model, 4, min_score=0.05, class_names=shapes.NAMES))


def assert_matches_forward_pass(regions, model, rgb):
    model.transform.min_size, model.transform.max_size = (min(rgb.shape[:2]),), 9999  # the decoder resizes
    with torch.inference_mode():
        (expected,) = model.eval()([torch.from_numpy(rgb).permute(2, 0, 1) / 255])
        chances = model.roi_heads.box_predictor(torch.from_numpy(regions["features"]))[0].softmax(dim=1)
    assert len(expected["scores"])
    shapes.assert_same_regions(regions, rgb, **expected)
    # Only the feature of a region's own proposal gives that region's score.
    np.testing.assert_allclose(chances[range(len(chances)), regions["labels"]], regions["scores"], atol=1e-4)


@pytest.mark.parametrize("engine", ["torch", "openvino"])
def test_a_fitted_detector_matches_torchvision(engine, extractor, fitted_detector):
    ours = extractor.load(shapes.fp32_runtime(engine))
    theirs = shapes.torchvision_model(box_detections_per_img=36)
    theirs.load_state_dict(torch.load(fitted_detector)["model"])
    for seed, size in enumerate([shapes.SIZE, (90, 150), (190, 170), (320, 426)]):
        scene = shapes.scene(seed, size)
        (regions,) = ours.run(scene.rgb[None])
        assert_matches_forward_pass(regions, theirs, scene.rgb)


def test_a_batch_gives_what_its_pictures_give_alone(extractor):
    model = extractor.load(REFERENCE)
    batch = np.stack([*(shapes.scene(seed).rgb for seed in range(3)), np.zeros((*shapes.SIZE, 3), np.uint8)])
    for rgb, regions in zip(batch, model.run(batch), strict=True):
        for name, values in model.run(rgb[None])[0].items():
            np.testing.assert_allclose(regions[name], values, atol=1e-4)


def test_the_fast_path_finds_the_shapes(extractor):
    runtime = Runtime("cpu")
    fast, exact = extractor.load(runtime), extractor.load(REFERENCE)
    assert "in_torch_fp32" not in runtime.made_with
    for seed, size in enumerate([shapes.SIZE, (90, 150), (96, 156)]):
        scene = shapes.scene(seed, size)
        (regions,) = fast.run(scene.rgb[None])
        shapes.assert_finds_the_shapes(regions, extractor.recipe["labels"], scene)
        shapes.assert_best_region_survives(regions, exact.run(scene.rgb[None])[0])


def test_a_picture_without_proposals_has_no_regions(extractor, monkeypatch):
    target = "vqa_pipe.extractors.faster_rcnn_network.TorchvisionDetector.propose"
    monkeypatch.setattr(target, lambda *_: [torch.zeros(0, 4)])
    (regions,) = extractor.load(REFERENCE).run(shapes.scene(0).rgb[None])
    assert (regions["features"].shape, regions["boxes"].shape) == ((0, 1024), (0, 4))


@pytest.mark.parametrize("name", ["fasterrcnn_resnet50_fpn", "fasterrcnn_resnet50_fpn_v2"])
def test_published_files_load_as_in_torchvision(name, published, monkeypatch):
    path = published(name)
    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", lambda *_, **__: torch.load(path))
    theirs = torchvision.models.get_model(
        name, weights="COCO_V1", box_score_thresh=0, box_detections_per_img=5
    )
    choice = Choice("regions", name, 4, max_regions=5, min_score=0, weights_dir=str(path.parent))
    rgb = shapes.scene(0, (70, 140)).rgb[:, 30:100].copy()
    assert_matches_forward_pass(resolve(choice).load(REFERENCE).run(rgb[None])[0], theirs, rgb)


@pytest.mark.parametrize("name", faster_rcnn.MODELS)
def test_the_table_agrees_with_torchvision(name):
    file, short_side, max_long_side = faster_rcnn.MODELS[name]
    coco = torchvision.models.get_model_weights(name).COCO_V1
    with torch.device("meta"):
        transform = torchvision.models.get_model(name, weights=None, weights_backbone=None).transform
    assert coco.url == weights.TORCHVISION_URL + file
    assert coco.meta["categories"] == [faster_rcnn.BACKGROUND, *faster_rcnn.COCO_NAMES]
    assert (transform.min_size, transform.max_size) == ((short_side,), max_long_side)


def test_the_standard_preset_loads_from_the_torch_hub_cache(tmp_path, monkeypatch, offline):
    fill_standard_cache(tmp_path)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    assert resolve(Choice("motion", PRESETS["standard"]["motion"], 16)).window == 16
    extractor, runtime = resolve(Choice("regions", PRESETS["standard"]["regions"], 4)), Runtime("cpu")
    rgb = shapes.scene(0).rgb[None]
    (regions,) = extractor.load(runtime).run(rgb)
    assert "in_torch_fp32" not in runtime.made_with
    assert len(regions["scores"])
    assert np.isfinite(regions["features"].astype(np.float16)).all()
    shapes.assert_best_region_survives(regions, extractor.load(REFERENCE).run(rgb)[0])


def test_the_wrong_number_of_class_names_is_refused(fitted_detector):
    choice = Choice("regions", f"{shapes.TORCHVISION_MODEL}:{fitted_detector}", 4, class_names=("red",))
    with pytest.raises(UsageError, match="detects 2 classes, but there are names for 1"):
        resolve(choice).load(REFERENCE)

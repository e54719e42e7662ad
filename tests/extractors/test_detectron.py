"""These need detectron2, which has no PyPI release. docs/models.md says how to get it."""

import pickle
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.extractors import shapes
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

pytestmark = pytest.mark.skipif(find_spec("detectron2") is None, reason="detectron2 is not installed")

ZOO_MODEL = "COCO-Detection/faster_rcnn_R_50_C4_1x"
SMALL = """
_BASE_: {base}
MODEL:
  DEVICE: cpu
  PIXEL_STD: [57.0, 58.0, 59.0]
  BACKBONE: {{FREEZE_AT: 0}}
  RESNETS: {{NORM: BN, STEM_OUT_CHANNELS: 8, RES2_OUT_CHANNELS: 16, WIDTH_PER_GROUP: 4}}
  FPN: {{OUT_CHANNELS: 16}}
  ANCHOR_GENERATOR: {{SIZES: [[56]], ASPECT_RATIOS: [[0.8, 1.25]]}}
  RPN: {{PRE_NMS_TOPK_TRAIN: 100, POST_NMS_TOPK_TRAIN: 32, POST_NMS_TOPK_TEST: 300}}
  ROI_HEADS: {{NUM_CLASSES: 2, BATCH_SIZE_PER_IMAGE: 16}}
  ROI_BOX_HEAD: {{FC_DIM: 128, POOLER_RESOLUTION: 4}}
INPUT: {{MIN_SIZE_TEST: 0, FORMAT: {format}}}
"""


def read_config(path):
    from detectron2.config import get_cfg

    config = get_cfg()
    config.merge_from_file(str(path))
    return config


def save_as_in_the_zoo(model, path):
    arrays = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    path.write_bytes(pickle.dumps({"model": arrays, "__author__": "a test"}, protocol=2))


@pytest.fixture(scope="module", params=[("C4", "BGR"), ("FPN", "RGB")], ids="-".join)
def fitted(request, tmp_path_factory):
    """The configuration and weights of a narrow Faster R-CNN that has learnt to find `shapes`."""
    from detectron2 import model_zoo
    from detectron2.modeling import build_model
    from detectron2.structures import Boxes, Instances
    from detectron2.utils.events import EventStorage

    neck, channels = request.param
    config = tmp_path_factory.mktemp(neck) / "small.yaml"
    config.write_text(SMALL.format(base=model_zoo.get_config_file(f"Base-RCNN-{neck}.yaml"), format=channels))
    torch.manual_seed(0)
    model = build_model(read_config(config))
    for name, weight in model.named_parameters():
        if name.endswith("conv3.norm.weight"):  # a ResNet that starts shallow learns sooner
            torch.nn.init.constant_(weight, 0.1)

    def example(scene):
        image = torch.from_numpy(scene.rgb).permute(2, 0, 1)
        truth = Instances(
            shapes.SIZE, gt_boxes=Boxes(torch.tensor(scene.boxes)), gt_classes=torch.tensor(scene.labels)
        )
        return {"image": image.flip(0) if channels == "BGR" else image, "instances": truth}

    with EventStorage():
        shapes.fit(model, lambda scenes: model([example(scene) for scene in scenes]), steps=100)
    save_as_in_the_zoo(model, config.with_suffix(".pkl"))
    return config, config.with_suffix(".pkl")


@pytest.fixture(scope="module")
def extractor(fitted):
    return resolve(Choice("regions", "detectron2:{}:{}".format(*fitted), 4, class_names=shapes.NAMES))


@pytest.mark.parametrize("engine", ["torch", "openvino"])
def test_a_fitted_detector_matches_the_default_predictor(engine, fitted, extractor):
    from detectron2.engine import DefaultPredictor

    config = read_config(fitted[0])
    config.MODEL.WEIGHTS = str(fitted[1])
    config.MODEL.ROI_HEADS.SCORE_THRESH_TEST, config.TEST.DETECTIONS_PER_IMAGE = 0.2, 36
    ours, theirs = extractor.load(shapes.fp32_runtime(engine)), DefaultPredictor(config)
    for seed, size in enumerate([shapes.SIZE, (90, 150), (190, 170)]):
        rgb = shapes.scene(seed, size).rgb
        (regions,), expected = ours.run(rgb[None]), theirs(rgb[:, :, ::-1])["instances"]
        assert len(expected)
        boxes, labels = expected.pred_boxes.tensor, expected.pred_classes
        shapes.assert_same_regions(regions, rgb, boxes=boxes, scores=expected.scores, labels=labels)
        with torch.no_grad():
            logits, _ = theirs.model.roi_heads.box_predictor(torch.from_numpy(regions["features"]))
        np.testing.assert_allclose(logits.softmax(1)[range(len(labels)), labels], expected.scores, atol=1e-4)


def test_the_fast_path_finds_the_shapes(extractor):
    runtime = Runtime("cpu")
    fast, exact = extractor.load(runtime), extractor.load(Runtime("cpu", "fp32"))
    assert "in_torch_fp32" not in runtime.made_with
    for seed, size in enumerate([shapes.SIZE, (90, 150)]):
        scene = shapes.scene(seed, size)
        (regions,) = fast.run(scene.rgb[None])
        shapes.assert_finds_the_shapes(regions, extractor.recipe["labels"], scene)
        shapes.assert_best_region_survives(regions, exact.run(scene.rgb[None])[0])


def test_regions_ignore_the_batch_and_may_be_none(fitted, extractor):
    batch = np.stack([shapes.scene(seed).rgb for seed in range(2)])
    model = extractor.load(Runtime("cpu", "fp32"))
    np.testing.assert_allclose(model.run(batch)[1]["boxes"], model.run(batch[1:])[0]["boxes"], atol=1e-4)
    strict = Choice("regions", "detectron2:{}:{}".format(*fitted), 4, min_score=1, class_names=shapes.NAMES)
    regions = resolve(strict).load(Runtime("cpu", "fp32")).run(batch)[0]
    assert (regions["features"].shape, regions["boxes"].shape) == ((0, 128), (0, 4))


def test_a_c4_model_of_the_zoo_gives_2048_numbers_a_region(tmp_path, offline):
    from detectron2 import model_zoo
    from detectron2.modeling import build_model

    config = model_zoo.get_config(f"{ZOO_MODEL}.yaml", trained=True)
    config.MODEL.DEVICE = "cpu"
    save_as_in_the_zoo(build_model(config), tmp_path / Path(config.MODEL.WEIGHTS).name)
    extractor = resolve(Choice("regions", f"detectron2:{ZOO_MODEL}", 4, weights_dir=str(tmp_path)))
    (regions,) = extractor.load(Runtime("cpu", "fp32")).run(shapes.scene(0).rgb[None, :32, :32])
    assert regions["features"].shape[1] == 2048
    assert extractor.recipe["labels"][:2] == ["person", "bicycle"]
    assert (extractor.view.short_side, extractor.view.max_long_side) == (800, 1333)


def test_missing_zoo_weights_are_named(tmp_path, monkeypatch, offline):
    monkeypatch.setenv("FVCORE_CACHE", str(tmp_path))
    with pytest.raises(VqaPipeError, match=r"model_final_\w+\.pkl is missing.*--weights DIR.*--preset light"):
        resolve(Choice("regions", f"detectron2:{ZOO_MODEL}", 4))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("VERSION: !!python/object/apply:eval ['2']", "not a plain detectron2 YAML"),
        ("MODEL: {META_ARCHITECTURE: RetinaNet}", "must be GeneralizedRCNN, not RetinaNet"),
        ("MODEL: {WEIGHTS: 'detectron2://ImageNetPretrained/MSRA/R-50.pkl'}", "names no trained detector"),
    ],
)
def test_unusable_configurations_are_refused(text, complaint, tmp_path, offline):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        resolve(Choice("regions", f"detectron2:{tmp_path}/own.yaml", 4, class_names=shapes.NAMES))

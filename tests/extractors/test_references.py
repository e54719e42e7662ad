"""Each fp32 model against the code that its weights were published with."""

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file
from torch.nn import functional

from tests.checkpoints import i3d_checkpoint
from tests.extractors import shapes
from vqa_pipe.extractors import i3d_network, torchvision_motion, weights
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

REFERENCE = Runtime("cpu", "fp32")


def through(view, rgb):
    """What the decoder does to a picture, done by Pillow as in timm."""
    resample = Image.Resampling[view.interpolation.upper()]
    scaled = Image.fromarray(rgb).resize(view.scaled_size(*rgb.shape[:2])[::-1], resample)
    return np.asarray(torchvision.transforms.functional.center_crop(scaled, view.crop))


@pytest.mark.parametrize(
    "name", ["test_vit.r160_in1k", "test_convnext.r160_in1k", "mobilenetv3_small_050.lamb_in1k"]
)
def test_timm_models_match_timms_transform_and_features(name, tmp_path, offline):
    torch.manual_seed(0)
    theirs, folder = timm.create_model(name).eval(), tmp_path / name
    folder.mkdir()
    save_file(theirs.state_dict(), folder / "model.safetensors")
    timm.models._hub.save_config_for_hf(theirs, folder / "config.json")
    extractor = resolve(Choice("frames", name, 4, weights_dir=str(tmp_path)))
    rgb = shapes.scene(0, (240, 320)).rgb

    runtime = shapes.fp32_runtime("openvino")
    (ours,) = extractor.load(runtime).run(through(extractor.view, rgb)[None])
    assert "in_torch_fp32" not in runtime.made_with
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    theirs.reset_classifier(0)
    with torch.inference_mode():
        expected = theirs(transform(Image.fromarray(rgb))[None])
    np.testing.assert_allclose(ours["features"], expected, atol=1e-4 * float(expected.abs().max()))


@pytest.mark.parametrize("engine", ["torch", "openvino"])
def test_detr_matches_transformers(engine):
    from transformers import DetrForObjectDetection

    name = "facebook/detr-resnet-50"
    extractor, rgb = (
        resolve(Choice("regions", name, 4, max_regions=3, min_score=0)),
        shapes.scene(0, (150, 210)).rgb,
    )
    (ours,) = extractor.load(shapes.fp32_runtime(engine)).run(rgb[None])

    folder = weights.hub_file(name, "config.json", None).parent
    theirs = DetrForObjectDetection.from_pretrained(folder, local_files_only=True).eval()
    mean, std = (extractor.recipe["preprocessing"][step] for step in ("mean", "std"))
    with torch.inference_mode():
        output = theirs(torch.tensor((rgb / 255 - mean) / std).float().permute(2, 0, 1)[None])
    scores, labels = output.logits[0].softmax(dim=1)[:, :-1].max(dim=1)
    best = scores.topk(3).indices
    boxes = torchvision.ops.box_convert(output.pred_boxes[0, best], "cxcywh", "xyxy").clamp(0, 1)
    shapes.assert_same_regions(
        ours, rgb, boxes=shapes.in_pixels(boxes.numpy(), rgb), scores=scores[best], labels=labels[best]
    )
    np.testing.assert_allclose(ours["features"], output.last_hidden_state[0, best], atol=1e-3)
    assert all(extractor.recipe["labels"][index] == label for index, label in theirs.config.id2label.items())


@pytest.mark.parametrize("name", torchvision_motion.MODELS)
def test_motion_features_give_torchvisions_logits(name, published):
    kinetics, path = torchvision.models.get_model_weights(name).KINETICS400_V1, published(name)
    extractor, transform = (
        resolve(Choice("motion", name, 16, weights_dir=str(path.parent))),
        kinetics.transforms(),
    )
    assert kinetics.url == weights.TORCHVISION_URL + path.name
    assert [*extractor.view.stretch, *extractor.view.crop] == transform.resize_size + transform.crop_size

    clip = np.stack([shapes.scene(seed, extractor.view.stretch).rgb for seed in range(16)])
    (ours,) = extractor.load(REFERENCE).run(np.stack([through(extractor.view, rgb) for rgb in clip])[None])
    theirs = torchvision.models.get_model(name).eval()
    theirs.load_state_dict(torch.load(path))
    last = theirs.classifier[1] if name == "s3d" else theirs.fc
    with torch.inference_mode():
        logits = functional.linear(torch.from_numpy(ours["features"]), last.weight.flatten(1), last.bias)
        expected = theirs(transform(torch.from_numpy(clip).permute(0, 3, 1, 2))[None])
    np.testing.assert_allclose(logits, expected, atol=1e-3)


def test_i3d_reads_pytorch_i3d_names_too(tmp_path):
    state = i3d_network.read_i3d(i3d_checkpoint())
    assert {"Conv3d_1a_7x7.conv3d.weight", "Mixed_5c.b3b.bn.running_var", "logits.conv3d.bias"} <= set(state)
    torch.save(state, tmp_path / "rgb_imagenet.pt", _use_new_zipfile_serialization=False)
    loaded = i3d_network.load_i3d(tmp_path / "rgb_imagenet.pt").state_dict()
    torch.testing.assert_close(loaded, i3d_network.load_i3d(i3d_checkpoint()).state_dict())

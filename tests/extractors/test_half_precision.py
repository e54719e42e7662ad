"""The CUDA path. Its rewriting of networks is checked on a CPU too."""

import numpy as np
import pytest
import torch
import torchvision

from tests.extractors import shapes
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.fusion import for_half_precision
from vqa_pipe.extractors.runtime import Runtime

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def backbone_with_fpn():
    detector = torchvision.models.get_model("fasterrcnn_resnet50_fpn_v2", weights=None, weights_backbone=None)
    return detector.backbone, (2, 3, 64, 64)


def video_network():
    return torchvision.models.get_model("s3d").features[:6], (1, 3, 4, 32, 32)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("make", [backbone_with_fpn, video_network])
@torch.no_grad()
def test_a_rewritten_network_computes_the_same(make, device):
    torch.manual_seed(0)
    network, shape = make()
    for name, layer in network.named_modules():
        if hasattr(layer, "running_var"):
            layer.momentum = None
            layer.bias.normal_(std=0.2)
            layer.weight.uniform_(*(0.05, 0.1) if name.endswith("bn3") else (0.5, 1.5))
    network(torch.randn(8, *shape[1:]))
    inputs = torch.randn(shape).to(device)
    expected = network.eval().to(device)(inputs)
    rewritten = for_half_precision(network)
    assert not any(hasattr(layer, "running_var") for layer in rewritten.modules())
    with torch.autocast(device, torch.float16, enabled=device == "cuda"):  # a CPU is slow in float16
        outputs = (rewritten if device == "cuda" else rewritten.float())(inputs)
    torch.testing.assert_close(outputs, expected, atol=0.1, rtol=0.02, check_dtype=False)


@needs_cuda
def test_a_batch_on_cuda_finds_what_single_pictures_do_on_a_cpu(fitted_detector):
    model = f"{shapes.TORCHVISION_MODEL}:{fitted_detector}"
    extractor = resolve(Choice("regions", model, 4, min_score=0.05, class_names=shapes.NAMES))
    scenes = [shapes.scene(seed) for seed in range(8)]
    batch = np.stack([scene.rgb for scene in scenes])
    reference = extractor.load(Runtime("cpu", "fp32"))
    exact, fast = (extractor.load(Runtime("cuda", precision)).run(batch) for precision in ("fp32", "auto"))
    for scene, in_fp32, in_fp16 in zip(scenes, exact, fast, strict=True):
        (expected,) = reference.run(scene.rgb[None])
        for name, values in expected.items():
            np.testing.assert_allclose(in_fp32[name], values, atol=2e-3)
        shapes.assert_best_region_survives(in_fp16, expected)

"""OpenVINO's graphs, rewritten for speed, against plain torch."""

import numpy as np
import pytest
import torch

from tests.media import paint
from vqa_pipe.errors import UsageError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.network import IMAGENET, Network
from vqa_pipe.extractors.runtime import Runtime

engine = pytest.importorskip("vqa_pipe.extractors.openvino_engine")


def test_winograd_gives_the_convolution_at_any_size():
    class Padded(torch.nn.Sequential):  # as a detector's trunk is
        def forward(self, pictures):
            return super().forward(torch.nn.functional.pad(pictures, (0, pictures.shape[2] % 2)))

    def build():
        torch.manual_seed(0)
        layers = [torch.nn.Conv2d(3, 128, 1), torch.nn.Conv2d(128, 136, 3, padding=1), torch.nn.ReLU()]
        return Padded(*layers, torch.nn.Conv2d(136, 128, 3, stride=2, padding=1))

    network = Network("wide", "weights", build, (1, 8, 8, 3), free_axes=(1, 2), pixels=IMAGENET)
    kinds = [node.get_type_name() for node in engine._converted(network, "fp32").get_ordered_ops()]
    assert kinds.count("Convolution") == 2
    fast, plain = engine.OpenVinoEngine(network, "fp32", 1, 1), Runtime("cpu", "fp32").load(network)
    rng = np.random.default_rng(0)
    for height, width in [(1, 1), (4, 8), *rng.integers(1, 30, (8, 2))]:
        pictures = rng.integers(0, 256, (2, height, width, 3), np.uint8)
        np.testing.assert_allclose(fast.run(pictures)[0], plain.run(pictures)[0], atol=1e-4)


def test_int8_stays_near_fp32_but_is_not_fp32():
    extractor = resolve(Choice("frames", "resnet18.a1_in1k", 4, fast=True))
    pictures = np.stack([paint(seed, (224, 224), seed) for seed in range(4)])
    fast, exact = (
        np.concatenate([rows["features"] for rows in extractor.load(Runtime("cpu", precision)).run(pictures)])
        for precision in ("auto", "fp32")
    )
    cosines = torch.cosine_similarity(torch.tensor(fast), torch.tensor(exact))
    assert 0.99 < cosines.min() < 0.99999


def test_a_network_that_int8_spoils_is_refused():
    class Brittle(torch.nn.Sequential):
        def forward(self, pictures):
            return (1e5 * super().forward(pictures)).sin()

    def build():
        torch.manual_seed(0)
        module = Brittle(*(each for _ in range(8) for each in (torch.nn.Conv2d(3, 3, 1), torch.nn.ReLU())))
        for weights in module.parameters():
            weights.data.abs_()
        return module

    with pytest.raises(UsageError, match="brittle loses too much in 8-bit integers; leave out --fast"):
        Runtime("cpu").load(Network("brittle", "weights", build, (1, 16, 16, 3), (), IMAGENET, int8=True))

"""What Faster R-CNN is in any library: two dense networks, with box arithmetic between and after them.

The dense networks go through the runtime. The rest is in fp32, and takes a batch of B pictures at once.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe.extractors.contract import Choice, Model
from vqa_pipe.extractors.network import Engine, Network, Normalisation
from vqa_pipe.extractors.regions import best_regions
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.torch_engine import download, inference, upload

POOLED_NUMBERS_PER_PICTURE = 50_000_000  # at a time: all of an FPN's proposals, or 250 of a C4 model's
PICTURES_PER_GPU_BATCH = 8


class Trunk(nn.Module):
    """Pictures to the backbone's maps at `levels`, then objectness and box deltas for each RPN level."""

    def __init__(
        self,
        backbone: nn.Module,
        rpn_head: nn.Module,
        levels: Sequence[str],
        rpn_levels: Sequence[str],
        pad_to: int,
        bgr: bool = False,
    ) -> None:
        super().__init__()
        self.backbone, self.rpn_head = backbone, rpn_head
        self.levels, self.rpn_levels, self.pad_to, self.bgr = levels, rpn_levels, pad_to, bgr

    def padding(self, side: int) -> int:
        return (side + self.pad_to - 1) // self.pad_to * self.pad_to - side

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        below, right = self.padding(pictures.shape[2]), self.padding(pictures.shape[3])
        maps = self.backbone(functional.pad(pictures.flip(1) if self.bgr else pictures, (0, right, 0, below)))
        objectness, deltas = self.rpn_head([maps[level] for level in self.rpn_levels])
        return (*(maps[level] for level in self.levels), *objectness, *deltas)


class BoxHead(nn.Module):
    """Pooled proposals (n, C, h, w) to features (n, D), class logits and box deltas."""

    def __init__(self, body: nn.Module, predictor: nn.Module) -> None:
        super().__init__()
        self.body, self.predictor = body, predictor

    def forward(self, pooled: Tensor) -> tuple[Tensor, ...]:
        features = self.body(pooled).flatten(1)
        return (features, *self.predictor(features))


@dataclass(frozen=True)
class Scenes:
    """The trunk's output. Every tensor is (B, channels, rows, columns)."""

    size: tuple[int, int]  # of each picture: height and width, before padding
    maps: dict[str, Tensor]
    objectness: list[Tensor]
    deltas: list[Tensor]


class Proposals(NamedTuple):
    """Of each picture's P rows, the first `counts` are real."""

    counts: list[int]
    boxes: Tensor  # (B, P, 4)
    logits: Tensor  # (B, P, classes)
    deltas: Tensor  # (B, P, 4 * classes)


class Detections(NamedTuple):
    """Those of all the pictures, together."""

    pictures: Tensor
    sources: Tensor  # the row of each one's proposal
    boxes: Tensor
    scores: Tensor
    labels: Tensor


class TwoStage(ABC):
    """One library's detector. Boxes are xyxy in the pixels of the pictures that it was given."""

    trunk: Trunk
    box_head: BoxHead
    pooled_shape: tuple[int, int, int]

    @abstractmethod
    def propose(self, scenes: Scenes) -> list[Tensor]:
        """The RPN's boxes (n, 4) for each picture, of which there may be none."""

    @abstractmethod
    def pool(self, scenes: Scenes, boxes: Tensor) -> Tensor:
        """(B, n, 4) -> (B * n, *pooled_shape)"""

    @abstractmethod
    def select(self, scenes: Scenes, proposals: Proposals) -> Detections: ...

    def load(
        self, choice: Choice, runtime: Runtime, name: str, identity: Any, pixels: Normalisation
    ) -> Model:
        trunk = runtime.load(
            Network(f"{name} trunk", identity, lambda: self.trunk, (1, 100, 140, 3), (1, 2), pixels)
        )
        box_head = runtime.load(
            Network(f"{name} box head", identity, lambda: self.box_head, (2, *self.pooled_shape), (0,))
        )

        def run(batch: np.ndarray) -> list[dict[str, np.ndarray]]:
            count, height, width, _ = batch.shape
            with inference(runtime.device, runtime.threads_per_call):
                scenes = self._scenes((height, width), trunk.run_tensor(upload(batch, runtime.device)))
                features, proposals = self._classify(scenes, box_head)
                found = self.select(scenes, proposals)
                features = features[found.pictures, found.sources]
                pictures, _, boxes, scores, labels, vectors = map(download, (*found, features))
            boxes = boxes / (width, height, width, height)
            return [
                best_regions(
                    choice, features=vectors[own], boxes=boxes[own], scores=scores[own], labels=labels[own]
                )
                for own in pictures == np.arange(count)[:, None]
            ]

        return Model(run, runtime.batch_size(on_cpu=1, on_gpu=PICTURES_PER_GPU_BATCH))

    def _scenes(self, size: tuple[int, int], outputs: list[Tensor]) -> Scenes:
        levels, rpn_levels = self.trunk.levels, len(self.trunk.rpn_levels)
        rest = [output.float() for output in outputs[len(levels) :]]
        maps = dict(zip(levels, outputs, strict=False))
        return Scenes(size, maps, rest[:rpn_levels], rest[rpn_levels:])

    def _classify(self, scenes: Scenes, box_head: Engine) -> tuple[Tensor, Proposals]:
        """The proposals, and their features (B, P, D)."""
        proposed = self.propose(scenes)
        # With no proposals at all, a placeholder gives the outputs their widths.
        boxes = pad_sequence([*proposed, proposed[0].new_zeros(1, 4)], batch_first=True)[:-1]
        shares = boxes.split(POOLED_NUMBERS_PER_PICTURE // math.prod(self.pooled_shape), dim=1)
        parts = [box_head.run_tensor(self.pool(scenes, share)) for share in shares]
        features, logits, deltas = (
            torch.cat([output.unflatten(0, (len(boxes), -1)) for output in outputs], dim=1).float()
            for outputs in zip(*parts, strict=True)
        )
        return features, Proposals([len(each) for each in proposed], boxes, logits, deltas)

"""What Faster R-CNN is in any library: two dense networks, with box arithmetic between and after them.

The dense networks go through the runtime. The rest is the library's own code, in fp32.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vqa_pipe.extractors.contract import Choice, Model
from vqa_pipe.extractors.network import Network, Normalisation
from vqa_pipe.extractors.regions import best_regions
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.torch_engine import inference, upload

PROPOSALS_PER_CALL = 250  # a C4 model pools 0.8 MB for each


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
class Scene:
    """The trunk's output for one picture. Every tensor is (1, channels, rows, columns)."""

    size: tuple[int, int]  # height and width, before padding
    maps: dict[str, Tensor]
    objectness: list[Tensor]
    deltas: list[Tensor]


class TwoStage(ABC):
    """One library's detector. Boxes are (n, 4) xyxy in the pixels of the picture that it was given."""

    trunk: Trunk
    box_head: BoxHead
    pooled_shape: tuple[int, int, int]

    @abstractmethod
    def propose(self, scene: Scene) -> Tensor:
        """The RPN's proposals, of which there may be none."""

    @abstractmethod
    def pool(self, scene: Scene, proposals: Tensor) -> Tensor:
        """(n, *pooled_shape)."""

    @abstractmethod
    def select(self, scene: Scene, proposals: Tensor, logits: Tensor, deltas: Tensor) -> tuple[Tensor, ...]:
        """The detections' boxes, scores and labels, and the proposal that each came from."""

    def load(
        self, choice: Choice, runtime: Runtime, name: str, identity: Any, pixels: Normalisation
    ) -> Model:
        trunk = runtime.load(
            Network(f"{name} trunk", identity, lambda: self.trunk, (1, 100, 140, 3), (1, 2), pixels)
        )
        box_head = runtime.load(
            Network(f"{name} box head", identity, lambda: self.box_head, (2, *self.pooled_shape), (0,))
        )

        def detect(scene: Scene) -> dict[str, np.ndarray]:
            proposals = self.propose(scene)
            # With no proposals, a placeholder gives the outputs their widths.
            fed = proposals if len(proposals) else proposals.new_zeros(1, 4)
            parts = [box_head.run_tensor(self.pool(scene, some)) for some in fed.split(PROPOSALS_PER_CALL)]
            features, logits, deltas = (torch.cat(outputs) for outputs in zip(*parts, strict=True))
            found = self.select(scene, fed, logits, deltas)
            boxes, scores, labels, sources = (column[: None if len(proposals) else 0] for column in found)
            height, width = scene.size
            return best_regions(
                choice,
                features=features[sources].cpu().numpy(),
                boxes=boxes.cpu().numpy() / (width, height, width, height),
                scores=scores.cpu().numpy(),
                labels=labels.cpu().numpy(),
            )

        def run(batch: np.ndarray) -> list[dict[str, np.ndarray]]:
            with inference(runtime.threads_per_call):
                outputs = trunk.run_tensor(upload(batch, runtime.device))
                pictures = zip(*(output.split(1) for output in outputs), strict=True)
                return [detect(self._scene(batch.shape[1:3], list(picture))) for picture in pictures]

        return Model(run, batch_size=4 if runtime.on_gpu else 1)

    def _scene(self, size: tuple[int, int], outputs: list[Tensor]) -> Scene:
        levels, rpn_levels = self.trunk.levels, len(self.trunk.rpn_levels)
        # RoIAlign would otherwise copy a channels-last map on every call.
        maps = {level: output.contiguous() for level, output in zip(levels, outputs, strict=False)}
        rest = outputs[len(levels) :]
        return Scene(size, maps, objectness=rest[:rpn_levels], deltas=rest[rpn_levels:])

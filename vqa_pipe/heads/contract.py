"""What the trainer and the answerer ask of a head."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar

import torch
from torch import Tensor, nn

from vqa_pipe.heads.batches import Batch
from vqa_pipe.heads.blocks import Standardiser
from vqa_pipe.heads.settings import HEADS, HeadSettings
from vqa_pipe.heads.vocabulary import Vocabulary


@dataclass(frozen=True)
class Prediction:
    logits: Tensor  # (B, A)
    attention: Tensor  # (B, M) how much each answer drew on each event of its video

    def log_probabilities(self, allowed: Tensor) -> Tensor:
        """(B, A) in float32, and -inf outside `allowed`."""
        return self.logits.float().masked_fill(~allowed, -torch.inf).log_softmax(dim=1)


class Head(nn.Module):
    """A model from a `Batch` to a `Prediction`. `widths` maps each kind that it reads to its D.

    The trainer fits `standardisers` before the first step. A question's prediction must not depend on
    the rest of its batch.
    """

    Settings: ClassVar[type[HeadSettings]] = HeadSettings

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__()
        self.standardisers = {kind: Standardiser(width) for kind, width in widths.items()}
        self.statistics = nn.ModuleDict(self.standardisers)

    def forward(self, batch: Batch) -> Prediction:
        raise NotImplementedError


def head_class(name: str) -> type[Head]:
    return resolve_name(HEADS[name])

"""What the trainer and the answerer ask of a head."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.aide import Aide
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import NO_ANSWER, Vocabulary
from vqa_pipe.heads.layers.language import AnswerScorer, Words
from vqa_pipe.heads.settings import HEADS, TUBER, HeadSettings


class Reading(NamedTuple):
    """What a head makes of B questions and their videos."""

    vectors: Tensor  # (B, H), matched against the candidate answers
    attention: Tensor | None = None  # (B, M) over events; None if the head draws on all alike
    logits: Tensor | None = None  # (B, K) further evidence for each candidate


class Prediction(NamedTuple):
    log_probabilities: Tensor  # (B, G, C) of each slot's options, in float32; -inf for padding
    attention: Tensor | None


class Head(nn.Module):
    """A head implements `read`. `widths` maps each kind of stream that it is given to its D.

    A question's reading must not depend on the rest of its batch.
    """

    Settings: ClassVar[type[HeadSettings]] = HeadSettings
    Scorer: ClassVar[type[nn.Module]] = AnswerScorer
    Consults: ClassVar[type[Aide]] = Aide
    learns: ClassVar[bool] = True  # by gradient descent

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__()
        self.words = Words(vocabulary, settings.hidden)
        self.scorer = self.Scorer(vocabulary, settings.hidden)

    def equip(self, aide: Aide) -> None:
        """May add the layers whose sizes depend on its aide. A head is copied, so it must not keep that."""

    def study(self, batches: Iterable[Batch]) -> None:
        """May look at every training question once, before the first step."""

    def read(self, batch: Batch) -> Reading:
        raise NotImplementedError

    def forward(self, batch: Batch) -> Prediction:
        reading = self.read(batch)
        logits = self.scorer(reading.vectors, batch.answers, self.words).float()
        if reading.logits is not None:
            logits = logits + reading.logits
        options = batch.answers.options
        logits = logits.gather(1, options.clamp(min=0).flatten(1)).view_as(options)
        ruled_out = options == NO_ANSWER
        if batch.answers.masked is not None and not self.training:
            ruled_out |= batch.answers.masked
        logits = logits.masked_fill(ruled_out, -torch.inf)
        return Prediction(logits.log_softmax(dim=2), reading.attention)


def head_class(name: str) -> type[Head]:
    if name == TUBER:
        raise UsageError(f"{TUBER} finds action tubes and answers no questions; see `vqa-pipe detect --help`")
    return resolve_name(HEADS[name])

"""Answers that need neither the video nor any training steps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.prior import ANY_TYPE, Prior
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.models.vqa.scorers import ANSWERS, Lookup
from vqa_pipe.heads.settings import HeadSettings, View, bounded

UNSEEN = 1e-3  # the count of an answer that was never given
NUDGE = 1e-3  # the logit of a random answer: it wins, and the confidence stays that of chance


@dataclass(frozen=True)
class GuessSettings(HeadSettings):
    hidden: int = bounded(2, 2)
    max_answers: int = bounded(ANSWERS, 1)

    @property
    def view(self) -> View:
        return View(features=False, prior=True)


class TypePrior(Head):
    """The commonest answer to questions that begin as this one does."""

    Settings = GuessSettings
    Scorer = Lookup
    learns = False

    def read(self, batch: Batch) -> Reading:
        assert batch.prior is not None
        return Reading((batch.prior + UNSEEN).log())


class Commonest(TypePrior):
    """The commonest answer to all questions."""

    counts: Tensor

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        counts = Prior(vocabulary.prior, vocabulary.values).of_type(ANY_TYPE)
        self.register_buffer("counts", torch.from_numpy(counts), persistent=False)

    def read(self, batch: Batch) -> Reading:
        return Reading((self.counts + UNSEEN).log().expand(len(batch.words), -1))


class Random(Head):
    """Any answer or choice, drawn from the run's seed and the question's words."""

    Settings = GuessSettings
    learns = False
    seed: Tensor

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.register_buffer("seed", torch.randint(2**31, ()))

    def read(self, batch: Batch) -> Reading:
        options = batch.answers.options.cpu().numpy()
        logits = np.zeros((len(options), len(batch.answers.lengths)), np.float32)
        for row, (words, mask) in enumerate(zip(batch.words, batch.word_mask, strict=True)):
            rng = np.random.default_rng([int(self.seed), *words[mask].tolist()])
            for slot in options[row]:
                if len(offered := slot[slot >= 0]) > 1:
                    logits[row, rng.choice(offered)] = NUDGE
        nothing = self.words(batch.words[:, 0]) * 0
        return Reading(nothing, logits=torch.from_numpy(logits).to(nothing.device))

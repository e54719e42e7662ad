"""A question's vector and a picture's, joined, and classified by two tanh layers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.heads.layers.blocks import last_state
from vqa_pipe.heads.layers.vision import mean_features
from vqa_pipe.heads.models.vqa.scorers import ANSWERS, Lookup
from vqa_pipe.heads.settings import HeadSettings, View, bounded

OPENING_WORDS = 3


@dataclass(frozen=True)
class NetworkSettings(HeadSettings):
    LEARNING_RATE: ClassVar[float] = 5e-4

    question: bool = True
    image: bool = True
    captions: bool = False
    hidden: int = bounded(1000, 2)  # of the classifier's layers
    embedding: int = bounded(300, 2)
    state: int = bounded(512, 1)  # of an LSTM layer; the question and the picture meet at twice this
    dropout: float = bounded(0.5, 0, 1)
    max_answers: int = bounded(ANSWERS, 1)

    def __post_init__(self) -> None:
        if not (self.question or self.image or self.captions):
            raise UsageError("--set: at least one of question, image and captions must be true")

    @property
    def view(self) -> View:
        return View(features=self.image, events=False, focal=False, captions=self.captions)


class Network(Head):
    """A subclass gives `join`, whose vectors have the width that it passes here."""

    Settings = NetworkSettings
    Scorer = Lookup

    def __init__(self, settings: NetworkSettings, vocabulary: Vocabulary, width: int) -> None:
        super().__init__(replace(settings, hidden=settings.embedding), {}, vocabulary)
        self.settings = settings
        hidden, dropout = settings.hidden, nn.Dropout(settings.dropout)
        self.classify = nn.Sequential(
            *(nn.Linear(width + settings.captions * settings.embedding, hidden), nn.Tanh(), dropout),
            *(nn.Linear(hidden, hidden), nn.Tanh(), dropout),
            nn.Linear(hidden, len(vocabulary.values)),
        )

    def join(self, batch: Batch) -> list[Tensor]:
        raise NotImplementedError

    def read(self, batch: Batch) -> Reading:
        captions = [] if batch.captions is None else [self.bag(batch.captions)]
        return Reading(self.classify(torch.cat(self.join(batch) + captions, dim=1)))

    def bag(self, ids: Tensor) -> Tensor:
        return self.words(ids).sum(dim=1) / (ids != NO_WORD).sum(dim=1, keepdim=True).clamp(min=1).sqrt()


def _picture(batch: Batch, normalised: bool = False) -> Tensor:
    """(V, D). Normalised, each stream has length √D, which suits the usual initial weights as 1 would not."""
    streams = list(map(mean_features, batch.tracks.values()))
    return torch.cat([F.rms_norm(each, each.shape[1:]) if normalised else each for each in streams], dim=1)


class BagOfWords(Network):
    """The question's words in any order, and its first three in theirs, beside the picture's features."""

    def __init__(self, settings: NetworkSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        question = settings.question * (1 + OPENING_WORDS) * settings.embedding
        super().__init__(settings, vocabulary, question + sum(widths.values()))

    def join(self, batch: Batch) -> list[Tensor]:
        opening = F.pad(batch.words, (0, OPENING_WORDS))[:, :OPENING_WORDS]
        question = [self.bag(batch.words), self.words(opening).flatten(1)] if self.settings.question else []
        return question + ([_picture(batch)[batch.videos]] if batch.tracks else [])


class Lstm(Network):
    """The product of an LSTM's last states and the picture, each brought to one width by a tanh layer."""

    LAYERS: ClassVar[int] = 1
    NORMALISED: ClassVar[bool] = False

    def __init__(self, settings: NetworkSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        joint = 2 * settings.state * (settings.question or settings.image)
        super().__init__(settings, vocabulary, joint)
        sizes = [settings.embedding] + [settings.state] * (self.LAYERS - 1) if settings.question else []
        self.layers = nn.ModuleList(nn.LSTM(size, settings.state, batch_first=True) for size in sizes)
        self.from_question = nn.Linear(self.LAYERS * settings.state, joint) if settings.question else None
        self.from_picture = nn.Linear(sum(widths.values()), joint) if widths else None

    def join(self, batch: Batch) -> list[Tensor]:
        factors = []
        if self.from_question:
            states, mask = self.words.of_questions(batch)
            lasts = [last_state(states := layer(states)[0], mask) for layer in self.layers]
            question = torch.cat(lasts, dim=1)
            factors.append(self.from_question(F.rms_norm(question, question.shape[1:])).tanh())
        if self.from_picture:
            factors.append(self.from_picture(_picture(batch, self.NORMALISED)).tanh()[batch.videos])
        return [factors[0] * factors[1]] if len(factors) == 2 else factors


class DeeperLstm(Lstm):
    LAYERS = 2
    NORMALISED = True

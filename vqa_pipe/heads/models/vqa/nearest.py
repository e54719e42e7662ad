"""Of the training questions most like this one, take the answer of that whose picture is most alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.heads.layers.vision import mean_features
from vqa_pipe.heads.models.vqa.scorers import ANSWERS, Lookup
from vqa_pipe.heads.settings import FrameSettings, bounded

TIE = 1e-5
SURE = 10.0  # the logit of the neighbour's answer


@dataclass(frozen=True)
class NeighbourSettings(FrameSettings):
    hidden: int = bounded(2, 2)
    max_answers: int = bounded(ANSWERS, 1)
    neighbours: int = bounded(4, 1)


class NearestNeighbour(Head):
    """Likeness is a cosine: of two questions' TF-IDF vectors, or of two pictures' features."""

    Settings = NeighbourSettings
    Scorer = Lookup
    learns = False

    # What it remembers of N training questions about P pictures.
    asked: Tensor  # (N, L) word ids
    weights: Tensor  # (N, L) the words' entries in a vector of length 1
    rarity: Tensor  # (words,)
    about: Tensor  # (N,) from 0 to P
    pictures: Tensor  # (P, D) float16
    answers: Tensor  # (N, G) positions among the values

    def __init__(
        self, settings: NeighbourSettings, widths: Mapping[str, int], vocabulary: Vocabulary
    ) -> None:
        super().__init__(settings, widths, vocabulary)
        self._settings, self._values = settings, len(vocabulary.values)
        self._slots = len(vocabulary.slots)
        for name in ("asked", "weights", "about", "pictures", "answers"):
            self.register_buffer(name, torch.zeros(0))
        self.register_buffer("rarity", torch.zeros(len(vocabulary.words) + 1))
        self.register_load_state_dict_pre_hook(_take_shapes)

    def study(self, batches: Iterable[Batch]) -> None:
        asked, about, pictures, answers, seen = [], [], [], [], 0
        for batch in batches:
            right, known = self._right_values(batch)
            asked.append(F.pad(batch.words, (0, self._settings.max_words - batch.words.shape[1]))[known])
            about.append(batch.videos[known] + seen)
            answers.append(right[known])
            pictures.append(_pictures(batch).half())
            seen += len(pictures[-1])
        self.asked, self.about, self.pictures, self.answers = (
            torch.cat(each).cpu() for each in (asked, about, pictures, answers)
        )
        self.rarity = (
            len(self.asked) / self.asked.flatten().bincount(minlength=len(self.rarity)).clamp(min=1)
        ).log1p()
        self.rarity[NO_WORD] = 0
        self.weights = F.normalize(self.rarity[self.asked], dim=1)

    def read(self, batch: Batch) -> Reading:
        queries = self.rarity.new_zeros(len(batch.words), len(self.rarity))
        queries = F.normalize(queries.scatter_add(1, batch.words, self.rarity[batch.words]), dim=1)
        alike = F.embedding_bag(
            self.asked, queries.T.contiguous(), per_sample_weights=self.weights, mode="sum"
        ).T
        least = alike.topk(min(self._settings.neighbours, len(self.asked)), dim=1).values[:, -1:]
        looks = (_pictures(batch) @ self.pictures.float().T)[batch.videos][:, self.about]
        nearest = looks.masked_fill(alike < least - TIE, -torch.inf).argmax(dim=1)
        return Reading(looks.new_zeros(len(looks), self._values).scatter(1, self.answers[nearest], SURE))

    def _right_values(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each question's answer (B, G), and whether the vocabulary has it (B,)."""
        answers = batch.answers
        shares, picks = answers.truth.max(dim=2, keepdim=True)
        as_values = torch.arange(len(answers.lengths) - len(answers.known), device=picks.device)
        right = torch.cat([as_values, answers.known])[answers.options.gather(2, picks).squeeze(2)]
        right = torch.where(shares.squeeze(2) > 0, right, right[:, :1]).expand(-1, self._slots)
        return right, (shares[:, 0, 0] > 0) & (right[:, 0] >= 0)


def _pictures(batch: Batch) -> Tensor:
    """(V, D) with every stream at length 1."""
    return torch.cat([F.normalize(mean_features(tracks), dim=1) for tracks in batch.tracks.values()], dim=1)


def _take_shapes(head: nn.Module, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """The memory is as large as the training set was."""
    for name, buffer in list(head.named_buffers(recurse=False)):
        if prefix + name in state:
            head.register_buffer(name, torch.empty_like(state[prefix + name], device=buffer.device))

"""KnowIT's baselines, which see only the question and its C choices. K is the batch's distinct choices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.heads.layers.blocks import Recurrent, last_state, mlp
from vqa_pipe.heads.models.rock.choosing import Chooser, LogitsAsGiven, by_candidate, sorted_choices
from vqa_pipe.heads.models.rock.embedder import Embedder
from vqa_pipe.heads.models.rock.settings import EMBEDDER
from vqa_pipe.heads.settings import BlindSettings, HeadSettings, bounded
from vqa_pipe.manifests.question import Question


@dataclass(frozen=True)
class BaselineSettings(BlindSettings):
    max_words: int = bounded(128, 1)


class Baseline(Head):
    Settings: ClassVar[type[HeadSettings]] = BaselineSettings
    Scorer = LogitsAsGiven
    Consults = Chooser


class Longest(Baseline):
    """The choice with the most words. A tie goes to the first in the alphabet."""

    learns = False
    SIGN: ClassVar[float] = 1.0

    def read(self, batch: Batch) -> Reading:
        return Reading(self.SIGN * batch.answers.lengths.expand(len(batch.words), -1))


class Shortest(Longest):
    SIGN = -1.0


@dataclass(frozen=True)
class SimilaritySettings(BaselineSettings):
    MODELS: ClassVar[tuple[str, ...]] = ("embedder",)

    embedder: str = EMBEDDER


class Cosines(Chooser):
    def __init__(self, settings: SimilaritySettings, device: torch.device) -> None:
        super().__init__(settings, device)
        self._embedder, self._device = Embedder(settings.embedder, device), device
        self.models["embedder"] = self._embedder.digest

    def consult(self, questions: Sequence[Question], vocabulary: Vocabulary) -> Tensor:
        """(B, C)"""
        embedded = (self._embedder.embed([each.text, *sorted_choices(each)]) for each in questions)
        cosines = [torch.from_numpy(vectors[1:] @ vectors[0]) for vectors in embedded]
        return pad_sequence(cosines, batch_first=True).to(self._device)


class Similarity(Baseline):
    """The choice whose embedding is closest to the question's."""

    Settings = SimilaritySettings
    Consults = Cosines
    learns = False

    def read(self, batch: Batch) -> Reading:
        return Reading(by_candidate(batch.notes, batch.answers))


class Matcher(Baseline):
    """Scores each choice beside its question. The paper's four-way classifier depends on their order."""

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.match = nn.Sequential(nn.Dropout(settings.dropout), mlp(3 * settings.hidden, settings.hidden, 1))

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Texts (N, L) -> (N, H)"""
        raise NotImplementedError

    def read(self, batch: Batch) -> Reading:
        choices = self.encode(*_choice_words(batch))[batch.answers.options[:, 0].clamp(min=0)]
        question = self.encode(batch.words, batch.word_mask).unsqueeze(1).expand_as(choices)
        logits = self.match(torch.cat([question, choices, question * choices], dim=2)).squeeze(2)
        return Reading(by_candidate(logits, batch.answers))


class TfIdf(Matcher):
    """A text is a learned projection of its TF-IDF vector."""

    rarity: Tensor

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.register_buffer("rarity", torch.zeros(len(vocabulary.words) + 1))

    def study(self, batches: Iterable[Batch]) -> None:
        texts, holding = 0, torch.zeros_like(self.rarity)
        for batch in batches:
            options = batch.answers.options[:, 0]
            for ids in (*batch.words.cpu(), *_choice_words(batch)[0][options[options >= 0]].cpu()):
                holding[ids.unique()] += 1
                texts += 1
        self.rarity = ((1 + texts) / (1 + holding)).log() + 1
        self.rarity[NO_WORD] = 0

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        return (F.normalize(self.rarity[ids], dim=1).unsqueeze(2) * self.words(ids)).sum(dim=1)


class Lstm(Matcher):
    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.recurrent = Recurrent(settings.hidden)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        return last_state(self.recurrent(self.words(ids)), mask)


def _choice_words(batch: Batch) -> tuple[Tensor, Tensor]:
    """Ids (K, L), padded on the right, and their mask."""
    lengths = batch.answers.lengths
    mask = torch.arange(int(lengths.max()), device=lengths.device) < lengths.unsqueeze(1)
    return torch.zeros_like(mask, dtype=torch.int64).masked_scatter(mask, batch.answers.words), mask

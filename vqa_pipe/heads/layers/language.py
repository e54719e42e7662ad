"""Layers that read text: words, questions and candidate answers. H is the hidden width."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.data.batches import Answers, Batch
from vqa_pipe.heads.data.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.heads.layers.blocks import Recurrent, last_state
from vqa_pipe.heads.settings import HeadSettings


class Words(nn.Module):
    """Ids (...) -> vectors (..., H): a learned one, plus the projection of any pretrained one.

    Unknown words and padding are zeros.
    """

    pretrained: Tensor

    def __init__(self, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()
        self._words = vocabulary.words
        self.learned = nn.Embedding(len(self._words) + 1, hidden, padding_idx=NO_WORD)
        self.project = _projection(vocabulary.word_width, hidden)
        self.sentence = _projection(vocabulary.sentence_width, hidden)
        self.register_buffer("pretrained", torch.zeros(len(self._words) + 1, vocabulary.word_width))

    @torch.no_grad()
    def start_from(self, vectors: Mapping[str, np.ndarray]) -> None:
        ids = [id_ for id_, word in enumerate(self._words, start=1) if word in vectors]
        found = torch.from_numpy(np.stack([vectors[self._words[id_ - 1]] for id_ in ids]))
        found -= found.mean(dim=0)
        self.pretrained[ids] = found / found.square().mean().sqrt().clamp(min=1e-9)
        self.learned.weight[ids] = 0  # so that a word which training never meets adds no noise

    def forward(self, ids: Tensor) -> Tensor:
        if self.project is None:
            return self.learned(ids)
        distinct, places = ids.unique(return_inverse=True)
        return F.embedding(places, self.learned(distinct) + self.project(self.pretrained[distinct]))

    def of_names(self, ids: Tensor) -> Tensor:
        """(..., 3) -> (..., H): the mean of each name's words."""
        return self(ids).sum(dim=-2) / (ids != NO_WORD).sum(dim=-1, keepdim=True).clamp(min=1)

    def of_questions(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, L, H) and their mask (B, L). A sentence encoder's vector comes first, as one more word."""
        words = self(batch.words)
        if self.sentence is None or batch.sentences is None:
            return words, batch.word_mask
        first = self.sentence(batch.sentences.float()).unsqueeze(1)
        return torch.cat([first, words], dim=1), F.pad(batch.word_mask, (1, 0), value=True)


def _projection(width: int, hidden: int) -> nn.Linear | None:
    return nn.Linear(width, hidden, bias=False) if width else None


class EncodedQuestion(NamedTuple):
    words: Tensor  # (B, L, H) each word alone
    states: Tensor  # (B, L, H) each word after those before it
    mask: Tensor  # (B, L)
    whole: Tensor  # (B, H)


class QuestionEncoder(nn.Module):
    def __init__(self, settings: HeadSettings, cell: type[nn.LSTM | nn.GRU] = nn.LSTM) -> None:
        super().__init__()
        self.recurrent = Recurrent(settings.hidden, cell=cell)
        self.dropout = nn.Dropout(settings.question_dropout)

    def forward(self, words: Tensor, mask: Tensor) -> EncodedQuestion:
        states = self.recurrent(self.dropout(words))
        return EncodedQuestion(words, states, mask, self.dropout(last_state(states, mask)))


class AnswerScorer(nn.Module):
    """A head's vectors (B, H) -> logits (B, K) of the batch's candidates.

    A candidate is the sum of its words. Each value in the vocabulary also has weights of its own, which
    makes this one classifier for each slot.
    """

    def __init__(self, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(sum(map(len, vocabulary.slots)), hidden + 1))  # with the bias
        self.sequence = nn.Parameter(torch.zeros(hidden, hidden))

    def forward(self, vectors: Tensor, answers: Answers, words: Words) -> Tensor:
        spelt = self._spell(answers, words)
        # Choices may not train a value's own weights, or they would be learnt by heart and not read.
        own = self.own.detach()[answers.known] * (answers.known >= 0).unsqueeze(1)
        if words.sentence is not None and answers.sentences is not None:
            own = own + F.pad(words.sentence(answers.sentences.float()), (0, 1))
        if len(own) < len(spelt):
            own = torch.cat([self.own, own])
        return F.linear(vectors * vectors.shape[1] ** -0.5, spelt + own[:, :-1], own[:, -1])

    def _spell(self, answers: Answers, words: Words) -> Tensor:
        """(K, H). Each word is modulated by the one before it, so that their order matters."""
        vectors = words(answers.words)
        owners = torch.repeat_interleave(answers.lengths, output_size=len(vectors))
        follows = F.pad(owners[1:] == owners[:-1], (1, 0)).unsqueeze(1)
        vectors = vectors * (1 + (vectors.roll(1, dims=0) * follows) @ self.sequence)
        total = vectors.new_zeros(len(answers.lengths), vectors.shape[1]).index_add(0, owners, vectors)
        return total * answers.lengths.unsqueeze(1) ** -0.5

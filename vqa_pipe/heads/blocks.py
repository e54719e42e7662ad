"""Layers that heads share. H is the hidden width; `batches` names the other axes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.batches import Tracks
from vqa_pipe.heads.vocabulary import NO_WORD, Vocabulary


class Standardiser(nn.Module):
    """Centres and scales features by their training statistics, which are saved with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, mean: Tensor, variance: Tensor) -> None:
        # Without a floor, a channel that was nearly silent in training would swamp the rest when it fires.
        floor = 0.25 * variance.mean()
        self.mean.copy_(mean)
        self.scale.copy_((variance + (floor if floor > 1e-12 else 1)).rsqrt())

    def forward(self, features: Tensor) -> Tensor:
        return (features.float() - self.mean) * self.scale


def word_embedding(vocabulary: Vocabulary, hidden: int) -> nn.Embedding:
    """Unknown words and padding are zero vectors."""
    return nn.Embedding(len(vocabulary.words) + 1, hidden, padding_idx=NO_WORD)


def attend(scores: Tensor, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Scores and mask (B, S), values (B, S, H) -> the weighted mean (B, H) and its weights (B, S)."""
    weights = scores.float().masked_fill(~mask, -torch.inf).softmax(dim=1)
    return (weights.unsqueeze(1) @ values).squeeze(1), weights


class Attention(nn.Module):
    """Soft attention of one query (B, Q) over values (B, S, H). Returns what `attend` does."""

    def __init__(self, query_width: int, hidden: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.Linear(query_width, hidden), nn.GELU(), nn.Linear(hidden, hidden))

    def forward(self, query: Tensor, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        scores = (values @ self.query(query).unsqueeze(2)).squeeze(2)
        return attend(scores * values.shape[2] ** -0.5, values, mask)


class EncodedQuestion(NamedTuple):
    whole: Tensor  # (B, H)
    parts: list[Tensor]  # (B, H) each: what one step of self-attention picked out


class QuestionEncoder(nn.Module):
    """A GRU over word vectors (B, L, H), then steps of self-attention, each told what the last one found."""

    def __init__(self, hidden: int, steps: int) -> None:
        super().__init__()
        self.gru = nn.GRU(hidden, hidden, batch_first=True)
        self.steps = nn.ModuleList(Attention(hidden, hidden) for _ in range(steps))

    def forward(self, words: Tensor, mask: Tensor) -> EncodedQuestion:
        states, _ = self.gru(words)
        last = mask.sum(dim=1) - 1
        whole = states[torch.arange(len(states), device=last.device), last]
        # Each word keeps its own vector beside its context, so that it can match an object of that name.
        values = states + words
        parts = [whole]
        for step in self.steps:
            parts.append(step(parts[-1], values, mask)[0])
        return EncodedQuestion(whole, parts[1:])


class TrackEncoder(nn.Module):
    """One stream's vectors -> rows (V, T, H): project, pool each row, then convolve over time."""

    def __init__(self, width: int, hidden: int, kernel: int, feature_dropout: float, objects: bool) -> None:
        super().__init__()
        self.feature_dropout = feature_dropout
        self.project = nn.Linear(width, hidden)
        self.place = nn.Linear(5, hidden) if objects else None
        self.convolve = nn.Conv1d(hidden, hidden, kernel, padding="same")

    def forward(self, tracks: Tracks, features: Tensor, words: nn.Embedding) -> Tensor:
        """`features` (N, D) are the tracks' own, standardised."""
        videos, rows = tracks.row_mask.shape
        if self.training:
            # One mask per video: masks drawn per frame would average out in the event means.
            kept = F.dropout(features.new_ones(videos, features.shape[1]), self.feature_dropout)
            features = features * kept.index_select(0, tracks.videos)
        vectors = self.project(features)
        if self.place is not None and tracks.names is not None:
            names = F.embedding_bag(tracks.names, words.weight, mode="mean", padding_idx=NO_WORD)
            vectors = F.gelu(vectors + names + self.place(tracks.boxes))
        weighted = vectors * tracks.weights.unsqueeze(1)
        pooled = weighted.new_zeros(videos * rows, weighted.shape[1])
        pooled = pooled.index_add(0, tracks.videos * rows + tracks.rows, weighted).view(videos, rows, -1)
        # Padded rows are zeros here, as the convolution's own padding is, so they change no real row.
        return pooled + F.gelu(self.convolve(pooled.transpose(1, 2))).transpose(1, 2)


class EventTimes(nn.Module):
    """Where each event lies in its video: spans (V, M, 2) and mask (V, M) -> (V, M, H)."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(6, hidden)

    def forward(self, spans: Tensor, mask: Tensor) -> Tensor:
        relative = spans.float() / spans.amax(dim=(1, 2), keepdim=True).float().clamp(min=1e-6)
        before = mask.cumsum(dim=1) - 1
        after = mask.sum(dim=1, keepdim=True) - 1 - before
        rank = (before - after) / (before + after).clamp(min=1)
        length = relative[..., 1] - relative[..., 0]
        ordinals = torch.stack([length, rank, (before == 0).float(), (after == 0).float()], dim=2)
        return self.project(torch.cat([2 * relative - 1, ordinals], dim=2))


def mix_streams(streams: Tensor, dropout: float) -> Tensor:
    """The mean (V, M, H) of streams (S, V, M, H). Each video drops some at random, but never all."""
    if not dropout:
        return streams.mean(dim=0)
    draws = torch.rand(*streams.shape[:2], 1, 1, device=streams.device)
    kept = (draws >= dropout) | (draws == draws.amax(dim=0))
    return (streams * kept).sum(dim=0) / kept.sum(dim=0)

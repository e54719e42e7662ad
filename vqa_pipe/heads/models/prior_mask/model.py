"""Three attentions between a question and a video's key frames, fused by their mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import (
    Attention,
    Bidirectional,
    Product,
    masked_mean,
    masked_softmax,
    mlp,
    weighted_sum,
)
from vqa_pipe.heads.layers.language import EncodedQuestion
from vqa_pipe.heads.layers.vision import EventTimes, TrackEncoder, VideoEncoder, pool_rows
from vqa_pipe.heads.models.prior_mask.settings import KeyFrameSettings

LAYERS = 2


@dataclass(frozen=True)
class PriorMaskSettings(KeyFrameSettings):
    temporal: bool = True
    attribute: bool = True
    spatial: bool = True
    mask: bool = True


class Regions(NamedTuple):
    """Every region of a batch's videos, without padding. A whole key frame counts as one."""

    vectors: Tensor  # (N, H)
    videos: Tensor  # (N,) from 0 to V


class PriorMask(Head):
    Settings = PriorMaskSettings

    def __init__(
        self, settings: PriorMaskSettings, widths: Mapping[str, int], vocabulary: Vocabulary
    ) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden, dropout = settings.hidden, settings.dropout
        self.question = Bidirectional(hidden, LAYERS)
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(hidden)
        self.temporal = Temporal(hidden, dropout) if settings.temporal else None
        self.attribute = (
            AttributeBlock(hidden, dropout) if settings.attribute and "regions" in widths else None
        )
        self.spatial = TimeSpatial(hidden, dropout) if settings.spatial else None
        if not (self.temporal or self.attribute or self.spatial):
            raise UsageError("--set: turn on temporal or spatial or, given a regions stream, attribute")

    def read(self, batch: Batch) -> Reading:
        words, word_mask = self.words.of_questions(batch)
        states = self.question(words, word_mask)
        question = EncodedQuestion(words, states, word_mask, masked_mean(states, word_mask))
        vectors, attention = [], None
        if self.attribute and batch.labels is not None and batch.label_counts is not None:
            names = self.words.of_names(batch.labels)
            vectors.append(self.attribute(question, names[batch.videos], batch.label_counts[batch.videos]))
        if self.temporal or self.spatial:
            frames, regions = self._encode(batch)
            if self.spatial:
                vectors.append(self.spatial(question, regions, batch.videos))
            if self.temporal:
                frames, mask = frames.index_select(0, batch.videos), batch.event_mask[batch.videos]
                vector, attention = self.temporal(question, frames, mask)
                vectors.append(vector)
        return Reading(torch.stack(vectors).mean(dim=0), attention)

    def _encode(self, batch: Batch) -> tuple[Tensor, Regions]:
        """The key frames (V, M, H) and their regions, each marked with its time."""
        times, streams, regions = self.times(batch), [], []
        for kind, tracks in batch.tracks.items():
            encoder = self.video.tracks[kind]
            assert isinstance(encoder, TrackEncoder)
            vectors = encoder.vectors(tracks, self.words)
            streams.append(encoder.events(pool_rows(vectors, tracks), tracks.shares))
            if kind == "regions" and self.spatial:
                when = (F.normalize(tracks.shares.mT, p=1, dim=2) @ times)[tracks.videos, tracks.rows]
                regions.append(Regions(F.layer_norm(vectors, vectors.shape[1:]) + when, tracks.videos))
        frames = self.video.mix(streams) + times
        regions.append(Regions(frames[batch.event_mask], batch.event_mask.nonzero()[:, 0]))
        return frames, Regions(*map(torch.cat, zip(*regions, strict=True)))


class Temporal(nn.Module):
    """The whole question weighs the key frames. Gives (B, H), and the weights (B, M)."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attend = Attention(hidden, hidden)
        self.join = Product(hidden, dropout)

    def forward(self, question: EncodedQuestion, frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        video, weights = self.attend(question.whole, frames, mask)
        return self.join(video, question.whole), weights


class AttributeBlock(nn.Module):
    """Each label (B, W, H) is weighed by its count (B, W), and by the word that fits it best."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.seek = nn.Linear(hidden, hidden)
        self.join = Product(hidden, dropout)

    def forward(self, question: EncodedQuestion, labels: Tensor, counts: Tensor) -> Tensor:
        # A blank label stands by for a video in which nothing was detected.
        labels, counts = F.pad(labels, (0, 0, 1, 0)), F.pad(counts, (1, 0), value=1)
        fits = labels @ (question.words + self.seek(question.states)).mT * labels.shape[2] ** -0.5
        best = fits.masked_fill(~question.mask.unsqueeze(1), -torch.inf).amax(dim=2)
        weights = masked_softmax(best + counts.clamp(min=1).log(), counts > 0)
        return self.join(weighted_sum(weights, labels), question.whole)


class TimeSpatial(nn.Module):
    """The question weighs every region of every key frame, and what it finds weighs the question's words."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.seek = mlp(hidden, hidden, hidden)
        self.reread = Attention(hidden, hidden)
        self.join = Product(hidden, dropout)

    def forward(self, question: EncodedQuestion, regions: Regions, videos: Tensor) -> Tensor:
        # One product with every video's regions costs less than copying a video's for each question.
        fits = self.seek(question.whole) @ regions.vectors.T * regions.vectors.shape[1] ** -0.5
        video = masked_softmax(fits, videos.unsqueeze(1) == regions.videos) @ regions.vectors
        words, _ = self.reread(video, question.states, question.mask)
        return self.join(video, (question.whole + words) / 2)

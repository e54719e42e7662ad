"""Layers that turn stored features into one vector for each event. H is the hidden width."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.data.batches import Batch, Tracks
from vqa_pipe.heads.layers.blocks import Convolution
from vqa_pipe.heads.layers.language import Words
from vqa_pipe.heads.settings import HeadSettings

FIRST_SHARES = {"motion": 2.0}  # it alone sees movement, while frames and regions both see appearance


def pool_rows(vectors: Tensor, tracks: Tracks) -> Tensor:
    """(N, H) -> (V, T, H), under the tracks' weights. A row with no vectors is zeros."""
    weighted = vectors * tracks.weights.unsqueeze(1)
    videos, rows = tracks.row_mask.shape
    pooled = weighted.new_zeros(videos * rows, weighted.shape[1])
    return pooled.index_add(0, tracks.videos * rows + tracks.rows, weighted).view(videos, rows, -1)


def mean_features(tracks: Tracks) -> Tensor:
    """(V, D) each video's mean stored feature."""
    rows = pool_rows(tracks.features.float(), tracks)
    return rows.sum(dim=1) / tracks.row_mask.sum(dim=1, keepdim=True)


class Standardiser(nn.Module):
    """Centres and scales a stream's features by their training statistics, which are saved as weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, kind: str, width: int) -> None:
        super().__init__()
        self.kind = kind
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, mean: Tensor, variance: Tensor) -> None:
        # Without a floor, a channel that was nearly silent in training would swamp the rest when it fires.
        floor = 0.25 * variance.mean()
        self.mean.copy_(mean)
        self.scale.copy_((variance + (floor if floor > 1e-12 else 1)).rsqrt())

    def forward(self, tracks: Tracks, dropout: float) -> Tensor:
        """(N, D). A video has one dropout mask: masks drawn per frame would average out in its events."""
        scale = self.scale
        if dropout:
            kept = torch.rand(len(tracks.row_mask), len(scale), device=scale.device) >= dropout
            scale = (kept * (scale / (1 - dropout))).index_select(0, tracks.videos)
        return tracks.features.to(torch.float32, copy=True).sub_(self.mean).mul_(scale)


class TrackEncoder(nn.Module):
    """One stream -> events (V, M, H): project, pool each row, convolve over time, then pool each event."""

    def __init__(self, kind: str, width: int, settings: HeadSettings, names: bool) -> None:
        super().__init__()
        hidden = settings.hidden
        self.feature_dropout = settings.feature_dropout
        self.names = names
        self.standardise = Standardiser(kind, width)
        self.project = nn.Linear(width, hidden)
        self.place = nn.Linear(5, hidden) if kind == "regions" else None
        self.convolve = Convolution(hidden, settings.kernel)
        self.norm = nn.LayerNorm(hidden)

    def forward(self, tracks: Tracks, words: Words) -> Tensor:
        return self.events(pool_rows(self.vectors(tracks, words), tracks), tracks.shares)

    def vectors(self, tracks: Tracks, words: Words) -> Tensor:
        """(N, H). A region's vector holds its box and its name too."""
        vectors = self.project(self.standardise(tracks, self.feature_dropout if self.training else 0))
        if self.place is None or tracks.names is None:
            return vectors
        vectors = F.silu(vectors + self.place(tracks.boxes))
        return vectors + words.of_names(tracks.names) if self.names else vectors

    def events(self, rows: Tensor, shares: Tensor) -> Tensor:
        """Rows (V, T, H) -> (V, M, H). Padded rows must be zeros, as the convolution's own padding is."""
        return self.norm(shares @ (rows + F.silu(self.convolve(rows))))


class VideoEncoder(nn.Module):
    """The mean (V, M, H) of a batch's streams, equal in training and under `shares` when answering."""

    shares: Tensor

    def __init__(self, widths: Mapping[str, int], settings: HeadSettings, names: bool = True) -> None:
        super().__init__()
        self.stream_dropout = settings.stream_dropout
        self.tracks = nn.ModuleDict(
            {kind: TrackEncoder(kind, width, settings, names) for kind, width in widths.items()}
        )
        self.register_buffer("shares", torch.tensor([FIRST_SHARES.get(kind, 1.0) for kind in widths]))

    def forward(self, batch: Batch, words: Words) -> Tensor:
        """Streams that it has no encoder for are left out."""
        return self.mix([encode(batch.tracks[kind], words) for kind, encode in self.tracks.items()])

    def mix(self, streams: list[Tensor]) -> Tensor:
        """In training, each video drops some streams at random, but never all."""
        stacked = torch.stack(streams)
        if not self.training or len(streams) == 1:
            return (stacked * self.shares.view(-1, 1, 1, 1)).sum(dim=0) / self.shares.sum()
        draws = torch.rand(*stacked.shape[:2], 1, 1, device=stacked.device)
        kept = (draws >= self.stream_dropout) | (draws == draws.amax(dim=0))
        return (stacked * kept).sum(dim=0) / kept.sum(dim=0)


class EventTimes(nn.Module):
    """Where each event lies in its excerpt: (V, M, H)."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(6, hidden)

    def forward(self, batch: Batch) -> Tensor:
        spans, mask = (batch.events - batch.events[:, :1, :1]).clamp(min=0).float(), batch.event_mask
        relative = spans / spans.amax(dim=(1, 2), keepdim=True).clamp(min=1e-6)
        before = mask.cumsum(dim=1) - 1
        after = mask.sum(dim=1, keepdim=True) - 1 - before
        rank = (before - after) / (before + after).clamp(min=1)
        length = relative[..., 1] - relative[..., 0]
        ordinals = torch.stack([length, rank, (before == 0).float(), (after == 0).float()], dim=2)
        return self.project(torch.cat([2 * relative - 1, ordinals], dim=2))

"""TubeR's transformer layers. D is the hidden width, N the tubelets and T their frames."""

import math

import torch
from torch import Tensor, nn

from vqa_pipe.heads.layers.blocks import mlp
from vqa_pipe.heads.tuber.settings import TubeSettings

OCTAVES = 4
EXPANSION = 2  # of the feed-forward layers


def centres(count: int, device: torch.device) -> Tensor:
    """Of `count` equal parts of 0 to 1."""
    return (torch.arange(count, device=device) + 0.5) / count


def lattice(grid: Tensor) -> Tensor:
    """(B, T, H, W, D) -> each cell's x, y and time from 0 to 1, (T, H, W, 3)."""
    axes = torch.meshgrid(*(centres(size, grid.device) for size in grid.shape[1:4]), indexing="ij")
    return torch.stack(axes[::-1], dim=3)


class Positions(nn.Module):
    """The 3D position encoding: x, y and time (..., 3) -> their sines and cosines, mixed into (..., D)."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.mix = nn.Linear(3 * 2 * OCTAVES, hidden)

    def forward(self, places: Tensor) -> Tensor:
        angles = (places.unsqueeze(-1) * math.pi * 2 ** torch.arange(OCTAVES, device=places.device)).flatten(
            -2
        )
        return self.mix(torch.cat([angles.sin(), angles.cos()], dim=-1))


class Attend(nn.Module):
    """Adds to tokens (B, S, D) what they find in `memory`, or in each other. Places join queries and keys."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.hidden)
        self.attention = nn.MultiheadAttention(settings.hidden, settings.heads, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(
        self, tokens: Tensor, places: Tensor | float = 0, memory: tuple[Tensor, Tensor | float] | None = None
    ) -> Tensor:
        normed = self.norm(tokens)
        values, their_places = memory or (normed, places)
        found, _ = self.attention(normed + places, values + their_places, values, need_weights=False)
        return tokens + self.dropout(found)


def feed_forward(settings: TubeSettings) -> nn.Module:
    hidden = settings.hidden
    return nn.Sequential(
        nn.LayerNorm(hidden), mlp(hidden, EXPANSION * hidden, hidden), nn.Dropout(settings.dropout)
    )


class EncoderLayer(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.attend, self.feed = Attend(settings), feed_forward(settings)

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        tokens = self.attend(tokens, places)
        return tokens + self.feed(tokens)


class TubeletAttention(nn.Module):
    """(B, N, T, D): among the boxes of each frame, and then along each tubelet."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.spatial, self.temporal = Attend(settings), Attend(settings)

    def forward(self, queries: Tensor, places: Tensor) -> Tensor:
        for attend in (self.spatial, self.temporal):
            queries, places = queries.transpose(1, 2), places.transpose(1, 2)
            queries = attend(queries.flatten(0, 1), places.flatten(0, 1)).view_as(queries)
        return queries


class FullAttention(Attend):
    """(B, N, T, D): among all N x T boxes at once."""

    def forward(self, queries: Tensor, places: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(queries.flatten(1, 2), places.flatten(1, 2)).view_as(queries)


class DecoderLayer(nn.Module):
    """Queries (B, N, T, D) attend to each other, and then to the memory (B, S, D)."""

    def __init__(self, settings: TubeSettings, by_tubelet: bool) -> None:
        super().__init__()
        self.among = TubeletAttention(settings) if by_tubelet else FullAttention(settings)
        self.across, self.feed = Attend(settings), feed_forward(settings)

    def forward(self, queries: Tensor, places: Tensor, memory: tuple[Tensor, Tensor | float]) -> Tensor:
        queries = self.among(queries, places)
        queries = self.across(queries.flatten(1, 2), places.flatten(1, 2), memory).view_as(queries)
        return queries + self.feed(queries)

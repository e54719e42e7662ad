"""Windows of the stored grid, as batches."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.heads.tuber.targets import Targets
from vqa_pipe.manifests.video import Rows, Video

Window = tuple[str, int]  # a video's id, and a row of its motion stream
RECENT = 32  # windows, beyond the neighbours, that are remembered when the cache is full


class Batch(NamedTuple):
    grids: Tensor  # (B, T', H, W, C)
    neighbours: Tensor | None  # (B, 2 x neighbours, h, w, C): each window as one step of tokens
    targets: Targets | None = None


def pooled(grids: Tensor, time: int, space: int) -> Tensor:
    """(B, T', H, W, C), averaged over blocks. A last block may be smaller."""
    if space > 1:
        pictures = grids.flatten(0, 1).permute(0, 3, 1, 2)
        pictures = F.avg_pool2d(pictures, min(space, *grids.shape[2:4]), ceil_mode=True)
        grids = pictures.permute(0, 2, 3, 1).unflatten(0, grids.shape[:2])
    return (
        torch.stack([steps.mean(dim=1) for steps in grids.split(time, dim=1)], dim=1) if time > 1 else grids
    )


class Grids:
    """Reads windows when asked, and keeps them until `cache_mb` is full, as `Samples` does."""

    def __init__(
        self, videos: Mapping[str, Video], settings: TubeSettings, device: torch.device, cache_mb: int = 0
    ) -> None:
        self._videos, self._settings, self._device = videos, settings, device
        self._cache: dict[Window, tuple[Tensor, Tensor]] = {}
        self._room = cache_mb * 2**20
        self._recent = lru_cache(2 * settings.neighbours + RECENT)(self._read)
        self._rows = lru_cache(RECENT)(self._find_rows)

    def batch(self, windows: Sequence[Window]) -> Batch:
        grids = torch.stack([self._recent(window)[0] for window in windows]).to(self._device)
        if self._settings.context != "long":
            return Batch(grids, None)
        return Batch(grids, torch.stack([self._neighbours(*window) for window in windows]).to(self._device))

    def _neighbours(self, video_id: str, row: int) -> Tensor:
        """Beyond its ends, a video's first and last windows are repeated."""
        reach = self._settings.neighbours
        rows = (row + np.r_[-reach:0, 1 : reach + 1]).clip(0, self._rows(video_id).shape[0] - 1)
        return torch.cat([self._recent((video_id, int(each)))[1] for each in rows])

    def _read(self, window: Window) -> tuple[Tensor, Tensor]:
        """The grid and its summary, in float16."""
        if window in self._cache:
            return self._cache[window]
        video_id, row = window
        grid = torch.from_numpy(self._rows(video_id)[row : row + 1]).float()
        summary = pooled(grid, grid.shape[1], self._settings.space_pool)
        read = pooled(grid, self._settings.time_pool, 1)[0].half(), summary[0].half()
        if (size := read[0].nbytes + read[1].nbytes) <= self._room:
            self._cache[window] = read
            self._room -= size
        return read

    def _find_rows(self, video_id: str) -> Rows:
        return self._videos[video_id].grid

"""A store as a torch dataset, for training a model of your own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from vqa_pipe.errors import MissingStreamError, UsageError
from vqa_pipe.heads.data.rows import read_rows, spread
from vqa_pipe.manifests.tube import unrolled
from vqa_pipe.manifests.video import Video, how_to_add
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import Store, open_store

KINDS = ("frames", "regions", "motion", "events")
NO_LABEL = -1

Sample = dict[str, Any]


class VideoDataset(torch.utils.data.Dataset[Sample]):
    """A sample for each of `video_ids`, which may repeat. It holds no open file, so any workers can share it.

    | always            | video_id, duration                                                                 |
    | frames or regions | times, time_mask (T,)                                                              |
    | frames            | frames (T, D)                                                                      |
    | regions           | regions (T, K, D), region_boxes (T, K, 4), region_scores, _labels and _mask (T, K) |
    | motion            | motion (C, D), motion_spans (C, 2), motion_mask (C,)                               |
    | events            | events (M, 2), event_mask (M,) and, with regions, region_weights (T, K)            |

    A mask is true where there is data. `max_frames` takes evenly spaced frames and motion windows, and
    `max_regions` each frame's best regions. What is left out is not read.
    """

    def __init__(
        self,
        store: Store | Location = DEFAULT_STORE,
        video_ids: Iterable[str] | None = None,
        *,
        kinds: str | Sequence[str] | None = None,
        max_frames: int | None = None,
        max_regions: int | None = None,
    ) -> None:
        self.store = store if isinstance(store, Store) else open_store(store)
        self.video_ids = list(self.store) if video_ids is None else self.store.checked_ids(video_ids)
        kinds = [kind for kind in KINDS if kind in self.store.streams] if kinds is None else kinds
        self.kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
        self.max_frames, self.max_regions = max_frames, max_regions
        for name, limit in (("max_frames", max_frames), ("max_regions", max_regions)):
            if limit is not None and limit < 1:
                raise UsageError(f"{name} must be at least 1, not {limit}")
        for kind in self.kinds:
            self._require(kind)

    def __len__(self) -> int:
        return len(self.video_ids)

    def __repr__(self) -> str:
        return f"VideoDataset({len(self):,} samples of {', '.join(self.kinds)})"

    def __getitem__(self, position: int) -> Sample:
        video = self.store[self.video_ids[position]]
        arrays: dict[str, np.ndarray] = {}
        if "frames" in self.kinds or "regions" in self.kinds:
            rows = self._rows(len(video.times))
            arrays |= {"times": video.times[rows], "time_mask": np.ones(len(rows), bool)}
        if "frames" in self.kinds:
            arrays["frames"] = read_rows(video.stream("frames"), "features", rows)
        if "regions" in self.kinds:
            arrays |= self._regions(video, rows)
        if "motion" in self.kinds:
            rows = self._rows(len(video.motion_spans))
            arrays["motion"] = read_rows(video.stream("motion"), "features", rows)
            arrays |= {"motion_spans": video.motion_spans[rows], "motion_mask": np.ones(len(rows), bool)}
        if "events" in self.kinds:
            arrays |= {"events": video.events, "event_mask": np.ones(len(video.events), bool)}
        tensors = {name: _tensor(values) for name, values in arrays.items()}
        return {"video_id": video.video_id, "duration": video.duration, **tensors}

    def _require(self, kind: str) -> None:
        """Now, and not in a worker halfway through an epoch."""
        if kind not in KINDS:
            raise UsageError(f"a dataset has no {kind!r}; the kinds are {', '.join(KINDS)}")
        stream = self.store.streams.get(kind, "")
        if lacking := [each for each in self.video_ids if not self.store.index.current(stream, each)]:
            raise MissingStreamError(
                f"{len(lacking):,} of {len(self):,} videos have no {kind}, such as {lacking[0]!r}; "
                f"{how_to_add(kind)}, or choose other `kinds` or `video_ids`"
            )

    def _rows(self, count: int) -> np.ndarray:
        return spread(count, self.max_frames or count)

    def _regions(self, video: Video, rows: np.ndarray) -> dict[str, np.ndarray]:
        regions = video.regions
        looks, held = np.unique(regions.row_at[rows], return_inverse=True)  # a slow detector's rows repeat
        starts = regions.offsets[looks]
        counts = (regions.offsets[looks + 1] - starts).clip(max=self.max_regions)
        _, chosen = unrolled(starts, starts + counts)
        mask = np.arange(counts.max(initial=0)) < counts[:, None]

        def padded(values: np.ndarray, fill: int = 0) -> np.ndarray:
            grid = np.full((*mask.shape, *values.shape[1:]), fill, values.dtype)
            grid[mask] = values
            return grid[held]

        arrays = {
            "regions": padded(read_rows(regions.stream, "features", chosen)),
            "region_boxes": padded(regions.boxes[chosen]),
            "region_scores": padded(regions.scores[chosen]),
            "region_labels": padded(regions.labels[chosen].astype(np.int64), NO_LABEL),
            "region_mask": mask[held],
        }
        if "events" in self.kinds:
            arrays["region_weights"] = padded(video.focal_weights[chosen])
        return arrays


def _tensor(values: np.ndarray) -> torch.Tensor:
    tensor = torch.from_numpy(values)
    return tensor.float() if tensor.is_floating_point() else tensor


def collate(samples: Sequence[Mapping[str, Any]]) -> Sample:
    """Stack samples, and pad each tensor to the batch's largest: masks with False, labels with -1, else 0.

    Entries that you add are stacked too. Numbers become a tensor, and anything else a list.
    """
    batch: Sample = {}
    for name, first in samples[0].items():
        values = [sample[name] for sample in samples]
        if isinstance(first, torch.Tensor | np.ndarray):
            batch[name] = _stack(list(map(torch.as_tensor, values)), NO_LABEL * (name == "region_labels"))
        else:
            batch[name] = torch.tensor(values) if isinstance(first, int | float | np.number) else values
    return batch


def _stack(tensors: list[torch.Tensor], fill: int) -> torch.Tensor:
    largest = map(max, zip(*(tensor.shape for tensor in tensors), strict=True))
    stacked = tensors[0].new_full((len(tensors), *largest), fill)
    for place, tensor in zip(stacked, tensors, strict=True):
        place[tuple(map(slice, tensor.shape))] = tensor
    return stacked

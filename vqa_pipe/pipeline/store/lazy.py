"""A stream as dask arrays, and as an xarray dataset. They read through the store's checks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array
import numpy as np
from dask.base import tokenize

from vqa_pipe.errors import UsageError
from vqa_pipe.extras import require
from vqa_pipe.manifests.video import Stream
from vqa_pipe.pipeline.store.columns import LEADING, aligned, frames_of
from vqa_pipe.pipeline.store.part import digest
from vqa_pipe.pipeline.store.reader import PartReader, Store

if TYPE_CHECKING:
    import xarray

BLOCK_BYTES = 64 * 1024**2
BLOCK_VIDEOS = 500  # on average; a task reads its whole block, and each video is a read of its own
_DIMENSIONS = {
    "features": ("feature",),
    "boxes": ("side",),
    "spans": ("edge",),
    "objects": ("rank",),
    "grid": ("step", "y", "x", "channel"),
}
_LABELS = {"side": ["x1", "y1", "x2", "y2"], "edge": ["start", "end"]}

Read = Callable[[Stream, slice], np.ndarray]


@dataclass(frozen=True, eq=False)
class Places:
    """Where the videos' rows are: a few numbers for each, so that a graph needs no index."""

    reader: PartReader
    keys: list[str]  # of parts
    parts: np.ndarray  # (V,) positions in `keys`
    positions: np.ndarray  # (V,) in those parts

    def stream(self, video: int) -> Stream:
        return Stream({}, self.reader.arrays(self.keys[self.parts[video]], self.positions[video]))

    def offsets(self, array: str) -> np.ndarray:
        """(V + 1,) where each video starts, if their rows of the array are put end to end."""
        counts = np.zeros(len(self.parts), np.int64)
        ranges = [self.reader.layouts(key)[array].ranges for key in self.keys]
        for video, (part, position) in enumerate(
            zip(self.parts.tolist(), self.positions.tolist(), strict=True)
        ):
            start, stop = ranges[part][position]
            counts[video] = stop - start
        return np.concatenate([[0], counts.cumsum()])


class JoinedRows:
    """What dask slices. It is in the graph once, and a task holds only a slice."""

    def __init__(self, places: Places, offsets: np.ndarray, read: Read) -> None:
        self._places, self._offsets, self._read = places, offsets, read
        example = read(places.stream(0), slice(0))
        self.shape = (int(offsets[-1]), *example.shape[1:])
        self.dtype, self.ndim = example.dtype, example.ndim

    def __getitem__(self, index: Any) -> np.ndarray:
        rows, *others = index if isinstance(index, tuple) else (index,)
        wanted = range(self.shape[0])[rows]
        if isinstance(wanted, int):
            return self._rows(wanted, wanted + 1)[(0, *others)]
        start, stop = (min(wanted[0], wanted[-1]), max(wanted[0], wanted[-1]) + 1) if wanted else (0, 0)
        return np.ascontiguousarray(self._rows(start, stop)[(slice(None, None, wanted.step), *others)])

    def _rows(self, start: int, stop: int) -> np.ndarray:
        values = np.empty((stop - start, *self.shape[1:]), self.dtype)
        for video in _videos_in(self._offsets, start, stop):
            first, last = self._offsets[video : video + 2].tolist()
            low, high = max(start, first), min(stop, last)
            rows = slice(low - first, high - first)
            values[low - start : high - start] = self._read(self._places.stream(video), rows)
        return values


def _videos_in(offsets: np.ndarray, start: int, stop: int) -> range:
    return range(np.searchsorted(offsets, start, "right") - 1, np.searchsorted(offsets, stop))


def as_dask(store: Store, kind: str, array: str) -> dask.array.Array:
    _, places = _locate(store, kind)
    if array not in (arrays := places.stream(0).arrays):
        raise UsageError(f"the {kind} have no array {array!r}; they have {', '.join(arrays)}")
    offsets = places.offsets(array)
    return _lazy(
        places, offsets, array, partial(_stored, array), _block_rows(offsets, {array: arrays[array]})
    )


def as_xarray(store: Store, kind: str) -> "xarray.Dataset":
    xr = require("xarray", f"a view of the {kind}")
    ids, places = _locate(store, kind)
    arrays, offsets = places.stream(0).arrays, places.offsets(LEADING[kind])
    reads: dict[str, Read] = {name: partial(_stored, name) for name in aligned(kind, arrays)}
    # All share their blocks, as xarray expects; but a grid's rows are so large that it has its own.
    block_rows = _block_rows(offsets, {name: arrays[name] for name in reads if name != "grid"})
    if kind == "regions":
        reads["times"] = _region_times
    variables = {
        name: (
            ("row", *_DIMENSIONS.get(name, ())),
            _lazy(
                places, offsets, name, read, _block_rows(offsets, arrays) if name == "grid" else block_rows
            ),
        )
        for name, read in reads.items()
    }
    owners: Any = np.array(ids, object)
    if kind == "regions":  # there may be hundreds of millions
        numbers = dask.array.arange(offsets[-1], chunks=block_rows)
        shared = map(dask.delayed, (owners, offsets))
        owners = numbers.map_blocks(_owners, *shared, meta=owners[:0])
    else:
        owners = owners.repeat(np.diff(offsets))
    recipe = store.index.streams[store.streams[kind]].recipe
    view = xr.Dataset(variables, {"video_id": ("row", owners)}, {"stream": store.streams[kind], **recipe})
    view = view.assign_coords({name: labels for name, labels in _LABELS.items() if name in view.dims})
    return view.set_coords([name for name in ("times", "source_times") if name in view])


def _locate(store: Store, kind: str) -> tuple[list[str], Places]:
    entries = store.entries_of(kind)
    numbers: dict[str, int] = {}
    parts = np.array(
        [numbers.setdefault(entry.part.key, len(numbers)) for entry in entries.values()], np.int32
    )
    positions = np.array([entry.position for entry in entries.values()], np.int32)
    return list(entries), Places(store.reader, list(numbers), parts, positions)


def _block_rows(offsets: np.ndarray, arrays: Mapping[str, Any]) -> int:
    widest = max(math.prod(rows.shape[1:]) * max(rows.dtype.itemsize, 4) for rows in arrays.values())
    return max(1, min(BLOCK_BYTES // widest, BLOCK_VIDEOS * int(offsets[-1]) // (len(offsets) - 1)))


def _lazy(places: Places, offsets: np.ndarray, name: str, read: Read, block_rows: int) -> dask.array.Array:
    rows = JoinedRows(places, offsets, read)
    # Parts never change, so the same places always hold the same values.
    where = digest([places.reader.folder.location, places.keys])
    token = tokenize(where, places.parts, places.positions, rows.shape, block_rows)
    chunks = (block_rows, *rows.shape[1:])
    meta = np.empty((0,) * rows.ndim, rows.dtype)
    return dask.array.from_array(rows, chunks, name=f"{name}-{token}", fancy=False, meta=meta)


def _stored(array: str, stream: Stream, rows: slice) -> np.ndarray:
    return stream.read(array, rows)


def _region_times(stream: Stream, rows: slice) -> np.ndarray:
    return stream.read("times")[frames_of(stream, rows)]


def _owners(rows: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return ids[np.searchsorted(offsets, rows, "right") - 1]

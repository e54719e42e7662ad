"""A stream as flat columns, with a row for each frame, region, window, event or tube's box."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from vqa_pipe.manifests.video import Rows, Stream

BLOCK_VALUES = 2**21  # read at once, however long a video is
# The array of each kind that has one row for each row of its table.
LEADING = {"frames": "times", "regions": "boxes", "motion": "spans", "events": "spans", "tubes": "boxes"}
# Arrays whose rows are other things: the detector's frames, or in the case of `weights`, its regions.
_UNALIGNED = {"regions": ("times", "source_times", "ends"), "events": ("weights", "pooled")}
# Columns of numbers that stand for names, and the entry of the recipe that lists those.
VOCABULARIES = {"label": "labels", "attribute": "attributes"}


def aligned(kind: str, arrays: Mapping[str, Rows]) -> list[str]:
    """The arrays that have a row for each row of the kind's table."""
    return [name for name in arrays if name not in _UNALIGNED.get(kind, ())]


def row_count(kind: str, stream: Stream) -> int:
    return stream.arrays[LEADING[kind]].shape[0]


def blocks(rows: Rows) -> Iterator[slice]:
    """Slices that cover the array, each small enough to hold in memory."""
    step = max(1, BLOCK_VALUES // math.prod(rows.shape[1:]))
    return (slice(start, min(start + step, rows.shape[0])) for start in range(0, rows.shape[0], step))


def frames_of(regions: Stream, rows: slice) -> np.ndarray:
    """For each of these regions, the position of its frame among the stream's `times`."""
    start, stop, _ = rows.indices(row_count("regions", regions))
    return np.searchsorted(regions.read("ends"), np.arange(start, stop), "right")


def columns(kind: str, stream: Stream, rows: slice = slice(None)) -> dict[str, np.ndarray]:
    """Those of frames, regions, motion or tubes, without features. A name is its position in the recipe."""
    if kind == "frames":
        return {"time": stream.read("times", rows), "source_time": stream.read("source_times", rows)}
    if kind == "motion":
        return dict(zip(("start", "end"), stream.read("spans", rows).T, strict=True))
    if kind == "regions":
        frames = frames_of(stream, rows)
        found = {"frame": frames, "time": stream.read("times")[frames]}
    else:
        found = {"tube": stream.read("tubes", rows), "time": stream.read("times", rows)}
    found |= {"label": stream.read("labels", rows), "score": stream.read("scores", rows)}
    found |= dict(zip(("x1", "y1", "x2", "y2"), stream.read("boxes", rows).T, strict=True))
    if "attributes" in stream.arrays:
        found["attribute"] = stream.read("attributes", rows)
        found["attribute_score"] = stream.read("attribute_scores", rows)
    return found

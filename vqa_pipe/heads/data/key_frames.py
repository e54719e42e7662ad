"""Key frames: cut an excerpt into spans that each hold the same amount of visual change."""

from collections.abc import Mapping

import numpy as np

from vqa_pipe.heads.data.rows import Excerpt, read_rows, spread, within
from vqa_pipe.manifests.video import Video

MOST_COMPARED = 512  # rows, so that an hour costs no more than two minutes
DRIFT = 1e-3  # the change that a still picture counts for, so that it is cut evenly


def key_spans(video: Video, spans: Mapping[str, np.ndarray], excerpt: Excerpt, limit: int) -> np.ndarray:
    """At most `limit` spans (M, 2) that tile the excerpt. The row in the middle of each is its key frame.

    `spans` has the rows' spans for each stream that is read.
    """
    kind = next(kind for kind in ("frames", "regions", "motion") if kind in spans)
    inside = within(spans[kind], excerpt)
    rows = inside[spread(len(inside), max(MOST_COMPARED, limit))]
    if len(rows) > limit:
        stream, array = ("events", "pooled") if kind == "regions" else (kind, "features")
        features = read_rows(video.stream(stream), array, rows).astype(np.float32)
        rows = rows[_even_steps(features, limit)]
    edges = np.concatenate(
        [spans[kind][inside[:1], 0], spans[kind][rows[1:], 0], spans[kind][inside[-1:], 1]]
    )
    return np.column_stack([edges[:-1], edges[1:]]).clip(excerpt.start, excerpt.end)


def _even_steps(features: np.ndarray, count: int) -> np.ndarray:
    """`count` rising positions, from 0, with about the same change between each and the next."""
    unit = features / np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-9)
    changes = np.linalg.norm(np.diff(unit, axis=0), axis=1) + DRIFT
    travelled = np.concatenate([[0], changes.cumsum()])
    steps = np.arange(count)
    wanted = np.searchsorted(travelled, travelled[-1] * steps / count)
    # One large change spans several steps; those then fall on the rows that follow it.
    return np.minimum(np.maximum.accumulate(wanted - steps), len(features) - count) + steps

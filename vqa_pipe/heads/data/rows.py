"""Which of a stream's rows stand for a span of time, and how they are read."""

import math
from typing import NamedTuple

import numpy as np

from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.tube import unrolled
from vqa_pipe.manifests.video import Stream, Video

VALUES_PER_READ = 2**17  # skipping fewer unwanted values than this costs more than reading them


class Excerpt(NamedTuple):
    """The part of a video that a question is about, in seconds."""

    video_id: str
    start: float
    end: float

    @classmethod
    def of(cls, question: Question) -> "Excerpt":
        return cls(
            question.video_id, question.start or 0.0, math.inf if question.end is None else question.end
        )

    def starts_within(self, duration: float) -> bool:
        return not self.start or self.start < duration


def spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` evenly spaced positions in range(count)."""
    taken = min(count, limit)
    return (2 * np.arange(taken) + 1) * count // (2 * max(taken, 1))


def row_spans(video: Video, kind: str) -> np.ndarray:
    """(T, 2) the time that each row stands for."""
    if kind == "motion":
        return video.stream(kind).read("spans")
    times = video.stream(kind).read("times")
    return np.stack([times, np.append(times[1:], max(video.duration, times[-1]))], axis=1)


def within(spans: np.ndarray, excerpt: Excerpt) -> np.ndarray:
    """The positions of the spans that overlap the excerpt or, if none does, of the nearest."""
    overlap = np.minimum(spans[:, 1], excerpt.end) - np.maximum(spans[:, 0], excerpt.start)
    inside = np.flatnonzero(overlap > 0)
    return inside if len(inside) else overlap.argmax(keepdims=True)


def merge_events(events: np.ndarray, limit: int) -> np.ndarray:
    """Join neighbours until there are at most `limit`."""
    groups = np.array_split(events, min(len(events), limit))
    return np.array([(group[0, 0], group[-1, 1]) for group in groups], np.float64)


def choose_rows(spans: np.ndarray, events: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows in order: each event's middle, so that short ones are seen, then evenly."""
    middles = np.unique(np.maximum(np.searchsorted(spans[:, 0], events.mean(axis=1), "right") - 1, 0))
    middles = middles[spread(len(middles), limit)]
    others = np.setdiff1d(np.arange(len(spans)), middles)
    return np.union1d(middles, others[spread(len(others), limit - len(middles))])


def event_shares(spans: np.ndarray, events: np.ndarray) -> np.ndarray:
    """(M, T) weights by time overlap that sum to 1 per event. One that overlaps no row takes the nearest."""
    overlap = np.minimum(events[:, 1:], spans[:, 1]) - np.maximum(events[:, :1], spans[:, 0])
    shares = np.maximum(overlap, 0)
    empty = np.flatnonzero(~shares.any(axis=1))
    shares[empty, overlap[empty].argmax(axis=1)] = 1
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


def read_rows(stream: Stream, array: str, rows: np.ndarray) -> np.ndarray:
    """The given rows, which ascend, in their stored type. Rows that lie close together take one read."""
    stored = stream.arrays[array]
    row_shape = stored.shape[1:]
    if not len(rows):
        return np.zeros((0, *row_shape), np.float32)
    gaps = (np.diff(rows) - 1) * math.prod(row_shape)
    runs = np.split(rows, np.flatnonzero(gaps > VALUES_PER_READ) + 1)
    return np.concatenate([stored[int(run[0]) : int(run[-1]) + 1][run - run[0]] for run in runs])


def regions_in(stream: Stream, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chosen rows' regions: each one's position in the stream, in `chosen`, and within its row."""
    offsets = np.concatenate([[0], stream.read("ends")]).astype(np.int64)
    rows, regions = unrolled(offsets[chosen], offsets[chosen + 1])
    return regions, rows, regions - offsets[chosen][rows]

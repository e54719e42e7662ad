"""A video, or a span of one, as a head sees it: cut to a budget, with its rows matched to events."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vqa_pipe.errors import MissingStreamError
from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.heads.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Stream, Video

WORDS_PER_NAME = 3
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


@dataclass(frozen=True)
class Track:
    """One stream as N vectors in T rows. A row holds a frame, a motion window, or a frame's regions."""

    features: np.ndarray  # (N, D) float16
    rows: np.ndarray  # (N,) the row that each vector is in
    weights: np.ndarray  # (N,) each vector's share of its row
    shares: np.ndarray  # (M, T) each row's share of each event
    names: np.ndarray | None = None  # (N, WORDS_PER_NAME) word ids, for regions
    boxes: np.ndarray | None = None  # (N, 5) xyxy from 0 to 1 and the score, for regions


@dataclass(frozen=True)
class Sample:
    events: np.ndarray  # (M, 2) start and end in seconds
    tracks: Mapping[str, Track]

    @property
    def nbytes(self) -> int:
        arrays = [array for track in self.tracks.values() for array in vars(track).values()]
        return sum(array.nbytes for array in arrays if array is not None)


class Samples:
    """Prepares an excerpt's sample when asked, and keeps samples until `budget.cache_mb` is full.

    Nothing is evicted: every epoch visits every video, so an evicting cache would hardly ever hit.
    """

    def __init__(
        self, videos: Mapping[str, Video], kinds: Sequence[str], vocabulary: Vocabulary, budget: HeadSettings
    ) -> None:
        self._videos = videos
        self._kinds = kinds
        self._vocabulary = vocabulary
        self._budget = budget
        self._cache: dict[Excerpt, Sample] = {}
        self._room = budget.cache_mb * 2**20
        self._latest: dict[Excerpt, Sample] = {}  # one excerpt's questions can fill several batches in a row

    def __getitem__(self, excerpt: Excerpt) -> Sample:
        if known := self._cache.get(excerpt) or self._latest.get(excerpt):
            return known
        sample = self._prepare(self._videos[excerpt.video_id], excerpt)
        self._latest = {excerpt: sample}
        if sample.nbytes <= self._room:
            self._cache[excerpt] = sample
            self._room -= sample.nbytes
        return sample

    def _prepare(self, video: Video, excerpt: Excerpt) -> Sample:
        spans = {kind: _row_spans(video, kind) for kind in self._kinds}
        if self._budget.view.events:
            events, most = video.events, self._budget.max_events
        else:
            events, most = max(spans.values(), key=len), self._budget.max_frames
        events = _merge_events(events[_within(events, excerpt)].clip(excerpt.start, excerpt.end), most)

        tracks = {}
        for kind, row_spans in spans.items():
            rows = _within(row_spans, excerpt)
            chosen = rows[_choose_rows(row_spans[rows], events, self._budget.max_frames)]
            shares = _event_shares(row_spans[chosen], events)
            if kind == "regions":
                tracks[kind] = self._regions(video, chosen, shares)
            else:
                tracks[kind] = _plain_track(video.stream(kind), chosen, shares)
        return Sample(events, tracks)

    def _regions(self, video: Video, chosen: np.ndarray, shares: np.ndarray) -> Track:
        stream = video.stream("regions")
        offsets = np.concatenate([[0], stream.read("ends")]).astype(np.int64)
        starts = offsets[chosen]
        counts = offsets[chosen + 1] - starts
        rows = np.repeat(np.arange(len(chosen)), counts)
        place = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)  # within its row
        regions = starts[rows] + place
        weights = _focal_weights(video, regions) if self._budget.view.focal else np.ones(len(regions))

        # The sort is stable, so among equal focal weights the better score stays.
        kept = np.sort(np.lexsort((-weights, rows))[place < self._budget.max_regions])
        rows, regions, weights = rows[kept], regions[kept], weights[kept]
        totals = np.bincount(rows, weights, minlength=len(chosen))

        labels, label_of = np.unique(_read_rows(stream, "labels", regions), return_inverse=True)
        names = np.full((len(labels), WORDS_PER_NAME), NO_WORD)
        for name, label in zip(names, labels, strict=True):
            ids = self._vocabulary.word_ids(stream.recipe["labels"][int(label)], WORDS_PER_NAME)
            name[: len(ids)] = ids
        boxes = np.column_stack([_read_rows(stream, array, regions) for array in ("boxes", "scores")])
        return replace(
            _plain_track(stream, regions, shares),
            rows=rows,
            weights=(weights / np.maximum(totals[rows], 1e-9)).astype(np.float32),
            names=names[label_of],
            boxes=boxes.astype(np.float32),
        )


def _focal_weights(video: Video, regions: np.ndarray) -> np.ndarray:
    if "weights" not in video.stream("events").arrays:
        raise MissingStreamError(
            f"video {video.video_id!r} was segmented before it had regions; run `vqa-pipe segment` again"
        )
    return _read_rows(video.stream("events"), "weights", regions).astype(np.float32)


def _plain_track(stream: Stream, chosen: np.ndarray, shares: np.ndarray) -> Track:
    features = _read_rows(stream, "features", chosen).astype(np.float16)
    return Track(features, np.arange(len(chosen)), np.ones(len(chosen), np.float32), shares)


def spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` evenly spaced positions in range(count)."""
    taken = min(count, limit)
    return (2 * np.arange(taken) + 1) * count // (2 * max(taken, 1))


def _row_spans(video: Video, kind: str) -> np.ndarray:
    """(T, 2) the time that each row stands for."""
    if kind == "motion":
        return video.stream(kind).read("spans")
    times = video.stream(kind).read("times")
    return np.stack([times, np.append(times[1:], max(video.duration, times[-1]))], axis=1)


def _within(spans: np.ndarray, excerpt: Excerpt) -> np.ndarray:
    """The positions of the spans that overlap the excerpt or, if none does, of the nearest."""
    overlap = np.minimum(spans[:, 1], excerpt.end) - np.maximum(spans[:, 0], excerpt.start)
    inside = np.flatnonzero(overlap > 0)
    return inside if len(inside) else overlap.argmax(keepdims=True)


def _merge_events(events: np.ndarray, limit: int) -> np.ndarray:
    """Join neighbours until there are at most `limit`."""
    groups = np.array_split(events, min(len(events), limit))
    return np.array([(group[0, 0], group[-1, 1]) for group in groups], np.float64)


def _choose_rows(spans: np.ndarray, events: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows in order: each event's middle, so that short ones are seen, then evenly."""
    middles = np.unique(np.maximum(np.searchsorted(spans[:, 0], events.mean(axis=1), "right") - 1, 0))
    middles = middles[spread(len(middles), limit)]
    others = np.setdiff1d(np.arange(len(spans)), middles)
    return np.union1d(middles, others[spread(len(others), limit - len(middles))])


def _event_shares(spans: np.ndarray, events: np.ndarray) -> np.ndarray:
    """(M, T) weights by time overlap that sum to 1 per event. One that overlaps no row takes the nearest."""
    overlap = np.minimum(events[:, 1:], spans[:, 1]) - np.maximum(events[:, :1], spans[:, 0])
    shares = np.maximum(overlap, 0)
    empty = np.flatnonzero(~shares.any(axis=1))
    shares[empty, overlap[empty].argmax(axis=1)] = 1
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


def _read_rows(stream: Stream, array: str, rows: np.ndarray) -> np.ndarray:
    """The given rows, which ascend. Rows that lie close together are fetched in one read."""
    row_shape = stream.arrays[array].shape[1:]
    if not len(rows):
        return np.zeros((0, *row_shape), np.float32)
    gaps = (np.diff(rows) - 1) * np.prod(row_shape)
    runs = np.split(rows, np.flatnonzero(gaps > VALUES_PER_READ) + 1)
    return np.concatenate(
        [stream.read(array, slice(int(run[0]), int(run[-1]) + 1))[run - run[0]] for run in runs]
    )

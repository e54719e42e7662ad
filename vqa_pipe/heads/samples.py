"""One video as a head sees it: cut to a budget, whatever its length, with its rows matched to events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.heads.vocabulary import NO_WORD, Vocabulary
from vqa_pipe.manifests.video import Stream, Video

WORDS_PER_NAME = 3
VALUES_PER_READ = 2**17  # skipping fewer unwanted values than this costs more than reading them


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
    """Prepares a video's sample when asked, and keeps samples until `budget.cache_mb` is full.

    Nothing is evicted: every epoch visits every video, so an evicting cache would hardly ever hit.
    """

    def __init__(
        self, videos: Mapping[str, Video], kinds: Sequence[str], vocabulary: Vocabulary, budget: HeadSettings
    ) -> None:
        self.vocabulary = vocabulary
        self.budget = budget
        self._videos = videos
        self._kinds = kinds
        self._cache: dict[str, Sample] = {}
        self._room = budget.cache_mb * 2**20
        self._latest: dict[str, Sample] = {}  # one video's questions can fill several batches in a row

    def __getitem__(self, video_id: str) -> Sample:
        if known := self._cache.get(video_id) or self._latest.get(video_id):
            return known
        video = self._videos[video_id]
        events = _merge_events(video.events, self.budget.max_events)
        sample = Sample(events, {kind: self._track(video, kind, events) for kind in self._kinds})
        self._latest = {video_id: sample}
        if sample.nbytes <= self._room:
            self._cache[video_id] = sample
            self._room -= sample.nbytes
        return sample

    def _track(self, video: Video, kind: str, events: np.ndarray) -> Track:
        stream = video.stream(kind)
        if kind == "motion":
            spans = stream.read("spans")
        else:
            times = stream.read("times")
            spans = np.stack([times, np.append(times[1:], max(video.duration, times[-1]))], axis=1)
        chosen = _choose_rows(spans, events, self.budget.max_frames)
        shares = _event_shares(spans[chosen], events)
        if kind == "regions":
            return self._regions(video, chosen, shares)
        return _plain_track(stream, chosen, shares)

    def _regions(self, video: Video, chosen: np.ndarray, shares: np.ndarray) -> Track:
        stream = video.stream("regions")
        offsets = np.concatenate([[0], stream.read("ends")]).astype(np.int64)
        starts = offsets[chosen]
        counts = offsets[chosen + 1] - starts
        rows = np.repeat(np.arange(len(chosen)), counts)
        place = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)  # within its row
        regions = starts[rows] + place
        weights = _read_rows(video.stream("events"), "weights", regions).astype(np.float32)

        # The sort is stable, so among equal focal weights the better score stays.
        kept = np.sort(np.lexsort((-weights, rows))[place < self.budget.max_regions])
        rows, regions, weights = rows[kept], regions[kept], weights[kept]
        totals = np.bincount(rows, weights, minlength=len(chosen))

        labels, label_of = np.unique(_read_rows(stream, "labels", regions), return_inverse=True)
        names = np.full((len(labels), WORDS_PER_NAME), NO_WORD)
        for name, label in zip(names, labels, strict=True):
            ids = self.vocabulary.word_ids(stream.recipe["labels"][int(label)], WORDS_PER_NAME)
            name[: len(ids)] = ids
        boxes = np.column_stack([_read_rows(stream, array, regions) for array in ("boxes", "scores")])
        return replace(
            _plain_track(stream, regions, shares),
            rows=rows,
            weights=(weights / np.maximum(totals[rows], 1e-9)).astype(np.float32),
            names=names[label_of],
            boxes=boxes.astype(np.float32),
        )


def _plain_track(stream: Stream, chosen: np.ndarray, shares: np.ndarray) -> Track:
    features = _read_rows(stream, "features", chosen).astype(np.float16)
    return Track(features, np.arange(len(chosen)), np.ones(len(chosen), np.float32), shares)


def spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` evenly spaced positions in range(count)."""
    taken = min(count, limit)
    return (2 * np.arange(taken) + 1) * count // (2 * max(taken, 1))


def _merge_events(events: np.ndarray, limit: int) -> np.ndarray:
    """Join neighbours until at most `limit` events tile the video."""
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

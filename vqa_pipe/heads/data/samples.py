"""A video, or a span of one, as a head sees it: cut to a budget, with its rows matched to events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vqa_pipe.errors import MissingStreamError
from vqa_pipe.heads.data.key_frames import key_spans
from vqa_pipe.heads.data.rows import (
    Excerpt,
    choose_rows,
    event_shares,
    merge_events,
    read_rows,
    regions_in,
    row_spans,
    spread,
    within,
)
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.manifests.video import Stream, Video


@dataclass(frozen=True)
class Track:
    """One stream as N vectors in T rows. A row holds a frame, a motion window, or a frame's regions."""

    features: np.ndarray  # (N, D) float16
    rows: np.ndarray  # (N,) the row that each vector is in
    weights: np.ndarray  # (N,) each vector's share of its row
    shares: np.ndarray  # (M, T) each row's share of each event
    names: np.ndarray | None = None  # (N, WORDS_PER_NAME) word ids, for regions
    boxes: np.ndarray | None = None  # (N, 5) xyxy from 0 to 1 and the score, for regions


class Labels(NamedTuple):
    """The commonest objects of a video's key frames."""

    names: np.ndarray  # (W, WORDS_PER_NAME) word ids
    counts: np.ndarray  # (W,)


@dataclass(frozen=True)
class Sample:
    events: np.ndarray  # (M, 2) start and end in seconds
    tracks: Mapping[str, Track]
    labels: Labels | None = None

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
        spans = {kind: row_spans(video, kind) for kind in self._kinds}
        view, most_rows, labels = self._budget.view, self._budget.max_frames, None
        if view.key_frames:
            events = key_spans(video, spans, excerpt, view.key_frames.chosen)
            if "regions" in spans:
                chosen = _rows_for(spans["regions"], excerpt, events, len(events))
                labels = self._commonest(video.stream("regions"), chosen, view.key_frames.labels)
            events = events[spread(len(events), view.key_frames.shown)]
            most_rows = len(events)
        elif view.events or not spans:
            events = _clipped(video.events, excerpt, self._budget.max_events)
        else:
            events = _clipped(max(spans.values(), key=len), excerpt, most_rows)

        tracks = {}
        for kind in self._kinds:
            chosen = _rows_for(spans[kind], excerpt, events, most_rows)
            shares = event_shares(spans[kind][chosen], events)
            if kind == "regions":
                tracks[kind] = self._regions(video, chosen, shares)
            else:
                tracks[kind] = _plain_track(video.stream(kind), chosen, shares)
        return Sample(events, tracks, labels)

    def _regions(self, video: Video, chosen: np.ndarray, shares: np.ndarray) -> Track:
        stream = video.stream("regions")
        regions, rows, place = regions_in(stream, chosen)
        weights = _focal_weights(video, regions) if self._budget.view.focal else np.ones(len(regions))

        # The sort is stable, so among equal focal weights the better score stays.
        kept = np.sort(np.lexsort((-weights, rows))[place < self._budget.max_regions])
        rows, regions, weights = rows[kept], regions[kept], weights[kept]
        totals = np.bincount(rows, weights, minlength=len(chosen))

        labels, label_of = np.unique(read_rows(stream, "labels", regions), return_inverse=True)
        boxes = np.column_stack([read_rows(stream, array, regions) for array in ("boxes", "scores")])
        return replace(
            _plain_track(stream, regions, shares),
            rows=rows,
            weights=(weights / np.maximum(totals[rows], 1e-9)).astype(np.float32),
            names=self._names(stream, labels)[label_of],
            boxes=boxes.astype(np.float32),
        )

    def _commonest(self, stream: Stream, chosen: np.ndarray, limit: int) -> Labels:
        regions, _, places = regions_in(stream, chosen)
        seen = read_rows(stream, "labels", regions[places < self._budget.max_regions])
        labels, counts = np.unique(seen, return_counts=True)
        order = np.argsort(-counts, kind="stable")[:limit]
        return Labels(self._names(stream, labels[order]), counts[order].astype(np.float32))

    def _names(self, stream: Stream, labels: np.ndarray) -> np.ndarray:
        return self._vocabulary.name_ids([stream.recipe["labels"][int(label)] for label in labels])


def _clipped(events: np.ndarray, excerpt: Excerpt, limit: int) -> np.ndarray:
    return merge_events(events[within(events, excerpt)].clip(excerpt.start, excerpt.end), limit)


def _rows_for(spans: np.ndarray, excerpt: Excerpt, events: np.ndarray, limit: int) -> np.ndarray:
    rows = within(spans, excerpt)
    return rows[choose_rows(spans[rows], events, limit)]


def _focal_weights(video: Video, regions: np.ndarray) -> np.ndarray:
    if "weights" not in video.stream("events").arrays:
        raise MissingStreamError(
            f"video {video.video_id!r} was segmented before it had regions; run `vqa-pipe segment` again"
        )
    return read_rows(video.stream("events"), "weights", regions).astype(np.float32)


def _plain_track(stream: Stream, chosen: np.ndarray, shares: np.ndarray) -> Track:
    features = read_rows(stream, "features", chosen).astype(np.float16, copy=False)
    return Track(features, np.arange(len(chosen)), np.ones(len(chosen), np.float32), shares)

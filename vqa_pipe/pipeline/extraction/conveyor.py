"""Pictures to stored rows: batches that span videos, a bounded number of them in flight, written in order."""

import time
from collections import Counter, deque
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vqa_pipe.errors import VideoError, VqaPipeError
from vqa_pipe.extractors.contract import Extractor, Model
from vqa_pipe.pipeline.decoding.messages import Picture
from vqa_pipe.pipeline.extraction.repeats import is_barely_changed, is_identical
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store.writer import PartWriter

STORED_AS = {"features": np.float16, "boxes": np.float32, "scores": np.float32, "labels": np.int32}
STORED_AS["grid"] = np.float16
MODEL_ERRORS = (RuntimeError, ValueError, MemoryError)
LONGEST_BATCH = 256  # counting repeats, which need no model

Rows = dict[str, np.ndarray]


@dataclass(eq=False)
class InHand:
    """A video whose pictures have begun to arrive."""

    unwritten: int = 0  # inputs
    error: VideoError | None = None
    regions: Counter[str] = field(default_factory=Counter)  # written so far, by stream


class Input(NamedTuple):
    video: InHand
    when: Rows
    repeats: bool  # it takes the result of the input before


@dataclass
class Feed:
    """One stream's place on the conveyor."""

    extractor: Extractor
    model: Model
    writer: PartWriter
    batch: list[Input] = field(default_factory=list)
    fresh: list[np.ndarray] = field(default_factory=list)  # the pixels of those that are no repeats
    last_fresh: np.ndarray | None = None  # in this video
    last_result: Rows | VideoError = field(default_factory=dict)
    recent: deque[Picture] = field(default_factory=deque)  # for motion: the last window's worth
    unused: int = 0  # how many of those no window holds yet


class Conveyor:
    def __init__(self, feeds: Mapping[str, Feed], pool: Executor, slots: int, tally: Tally) -> None:
        self._feeds = feeds
        self._pool = pool
        self._slots = slots
        self._tally = tally
        self._in_flight: deque[tuple[str, list[Input], Future[tuple[list[Rows | VideoError], float]]]] = (
            deque()
        )

    def add(self, video: InHand, picture: Picture) -> None:
        feed = self._feeds[picture.stream]
        if feed.extractor.recipe["kind"] != "motion":
            when = {"times": np.array([picture.time]), "source_times": np.array([picture.source_time])}
            self._queue(picture.stream, video, picture.rgb, when)
            return
        if feed.unused == feed.extractor.window:
            self._queue_window(picture.stream, video, end=picture.time)
        if len(feed.recent) == feed.extractor.window:
            feed.recent.popleft()
        feed.recent.append(picture)
        feed.unused += 1

    def end_video(self, video: InHand, duration: float) -> None:
        """The last motion window ends with the video, so it may overlap the one before."""
        for stream, feed in self._feeds.items():
            if feed.recent:
                self._queue_window(stream, video, end=duration)
            feed.recent.clear()
            feed.unused, feed.last_fresh = 0, None

    def finish(self) -> None:
        for stream in self._feeds:
            self._submit(stream)
        while self._in_flight:
            self._write_oldest()

    def abandon(self) -> None:
        """Write what is already computed, and wait for nothing."""
        for _, _, future in self._in_flight:
            future.cancel()
        while self._in_flight and self._in_flight[0][2].done() and not self._in_flight[0][2].cancelled():
            self._write_oldest()

    def _queue_window(self, stream: str, video: InHand, end: float) -> None:
        feed = self._feeds[stream]
        pictures = [picture.rgb for picture in feed.recent]
        pictures += pictures[-1:] * (feed.extractor.window - len(pictures))
        feed.unused = 0
        self._queue(stream, video, np.stack(pictures), {"spans": np.array([[feed.recent[0].time, end]])})

    def _queue(self, stream: str, video: InHand, pixels: np.ndarray, when: Rows) -> None:
        feed = self._feeds[stream]
        if video.error:
            return
        is_alike = is_barely_changed if "fast" in feed.extractor.recipe else is_identical
        repeats = feed.last_fresh is not None and is_alike(feed.last_fresh, pixels)
        if not repeats:
            if feed.fresh and feed.fresh[0].shape != pixels.shape:  # padding would change the results
                self._submit(stream)
            feed.fresh.append(pixels)
            feed.last_fresh = pixels
        video.unwritten += 1
        feed.batch.append(Input(video, when, repeats))
        if len(feed.fresh) >= feed.model.batch_size or len(feed.batch) == LONGEST_BATCH:
            self._submit(stream)

    def _submit(self, stream: str) -> None:
        feed = self._feeds[stream]
        if feed.batch:
            self._in_flight.append((stream, feed.batch, self._pool.submit(_timed_run, feed, feed.fresh)))
            feed.batch, feed.fresh = [], []
        while self._in_flight and (
            len(self._in_flight) > 2 * self._slots + 2 or self._in_flight[0][2].done()
        ):
            self._write_oldest()

    def _write_oldest(self) -> None:
        stream, batch, future = self._in_flight.popleft()
        results, seconds = future.result()
        self._tally.busy_seconds[stream] += seconds / self._slots
        feed, unread = self._feeds[stream], iter(results)
        for video, when, repeats in batch:
            rows = feed.last_result = feed.last_result if repeats else next(unread)
            video.unwritten -= 1
            if isinstance(rows, VideoError):
                video.error = video.error or rows
            elif not video.error:
                if "boxes" in rows:
                    video.regions[stream] += len(rows["boxes"])
                    rows["ends"] = np.array([video.regions[stream]], np.int64)
                with self._tally.timing("writing"):
                    feed.writer.append(video, when | rows)


def _timed_run(feed: Feed, inputs: list[np.ndarray]) -> tuple[list[Rows | VideoError], float]:
    began = time.perf_counter()
    return _run(feed, inputs) if inputs else [], time.perf_counter() - began


def _run(feed: Feed, inputs: list[np.ndarray]) -> list[Rows | VideoError]:
    """A batch that fails is halved, so that running out of memory, or one bad input, costs no neighbour."""
    try:
        return [_storable(rows) for rows in feed.model.run(np.stack(inputs))]
    except MODEL_ERRORS as error:
        if len(inputs) == 1:
            _require_working(feed)
            return [VideoError("model failed", _describe(error))]
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            feed.model.batch_size = min(feed.model.batch_size, len(inputs) // 2)
    return _run(feed, inputs[: len(inputs) // 2]) + _run(feed, inputs[len(inputs) // 2 :])


def _require_working(feed: Feed) -> None:
    """A model that fails on a blank picture too has lost its device, which is no video's fault."""
    try:
        feed.model.run(feed.extractor.blank_batch())
    except MODEL_ERRORS as error:
        raise VqaPipeError(
            f"{feed.extractor.recipe['model']} has stopped working: {_describe(error)}"
        ) from None


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _storable(rows: Rows) -> Rows | VideoError:
    with np.errstate(over="ignore"):
        stored = {name: values.astype(STORED_AS[name]) for name, values in rows.items()}
    if all(np.isfinite(values).all() for values in stored.values()):
        return stored
    return VideoError("model failed", "its output is not finite in float16; try --precision fp32")

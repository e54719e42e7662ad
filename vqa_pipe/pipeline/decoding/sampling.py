"""Decoding in this process: `decode` is what a child runs, and `sample_frames` is its public face."""

import math
import os
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from vqa_pipe.errors import UsageError, VideoError
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import absolute, redact
from vqa_pipe.pipeline.decoding.cursor import Cursor
from vqa_pipe.pipeline.decoding.identity import Progress, unwatched
from vqa_pipe.pipeline.decoding.messages import Failed, Finished, Message, Order
from vqa_pipe.pipeline.decoding.schedule import Sweep, Ticks, sweeps
from vqa_pipe.pipeline.decoding.source import Source


@dataclass(frozen=True)
class Frame:
    time: float  # k / fps, counted from `start`
    source_time: float  # the picture's own timestamp in its file
    rgb: np.ndarray  # uint8 (H, W, 3), as a player shows it


def sample_frames(
    path: str | os.PathLike[str],
    fps: float = 4,
    *,
    start: float = 0.0,
    end: float | None = None,
    image_fps: float | None = None,
) -> Generator[Frame, None, None]:
    """The picture on screen every 1 / `fps` seconds from `start` until `end`, at full size.

    `path` is a video, a still or, with `image_fps`, a folder of numbered frames, on disk or at an fsspec
    URL. A bad source raises `VideoError`, which may come after some of its frames.
    """
    for name, rate in (("fps", fps), ("image_fps", image_fps)):
        if rate is not None and not 1e-6 <= rate < math.inf:
            raise UsageError(f"{name} must be a positive number, not {rate}")
    return _frames(Order(Clip("", absolute(os.fspath(path)), start, end, image_fps), {"": View(fps)}))


def _frames(order: Order) -> Generator[Frame, None, None]:
    ticks = Ticks(order)
    with ExitStack() as cleanup:
        source = Source(order.clip, cleanup, unwatched)
        reel = cleanup.enter_context(closing(source.reel(Sweep(ticks), threads=0)))
        for picture in Cursor(reel, source.name).rows(ticks):
            # Rows of a held picture share one array, and the caller may draw on theirs.
            yield Frame(picture.time, picture.source_time, picture.rgb.copy())
        source.require_unchanged()


def decode(
    orders: Sequence[Order], threads: int = 1, progress: Progress = unwatched
) -> Generator[Message, None, None]:
    """Answer the orders for one recording, in the order given. `in_reading_order` gives the cheapest."""
    stopwatch = _stopwatch(time.process_time())
    with ExitStack() as cleanup:
        try:
            source, plan = Source(orders[0].clip, cleanup, progress), sweeps(orders)
        except Exception as error:
            yield from (_failure(order.clip, error) for order in orders)
            return
        for sweep in plan:
            answered = 0
            try:
                with closing(source.reel(sweep, threads)) as reel:
                    cursor = Cursor(reel, source.name)
                    for ticks in sweep.clips:
                        yield from _answer(source, cursor, ticks, stopwatch)
                        answered += 1
            except Exception as error:
                yield from (_failure(ticks.order.clip, error) for ticks in sweep.clips[answered:])


def _answer(source: Source, cursor: Cursor, ticks: Ticks, stopwatch: Iterator[float]) -> Iterator[Message]:
    clip = ticks.order.clip
    try:
        try:
            yield from cursor.rows(ticks)
        except VideoError:
            source.require_unchanged()  # a file that is being rewritten only looks damaged
            raise
        fingerprint = source.fingerprint(clip)
        source.require_unchanged()
    except VideoError as error:
        next(stopwatch)
        yield Failed(clip, error)
    else:
        duration = float(cursor.duration(ticks))
        yield Finished(clip, fingerprint, source.stamp, duration, cursor.clock, next(stopwatch))


def _stopwatch(started: float) -> Iterator[float]:
    """Processor seconds from one reading to the next."""
    while True:
        previous, started = started, time.process_time()
        yield started - previous


def _failure(clip: Clip, error: Exception) -> Failed:
    if not isinstance(error, VideoError):
        error = VideoError("unreadable", f"{redact(clip.path)}: {type(error).__name__}: {redact(str(error))}")
    return Failed(clip, error)

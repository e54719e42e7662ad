"""The sampling rule: row k is the picture on screen k / fps seconds after the clip's start."""

from collections.abc import Iterator
from fractions import Fraction

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding import limits
from vqa_pipe.pipeline.decoding.messages import Picture
from vqa_pipe.pipeline.decoding.reel import Reel
from vqa_pipe.pipeline.decoding.schedule import Ticks


class Cursor:
    """Moves forward through a reel, knowing the picture on screen and the one that replaces it."""

    def __init__(self, reel: Reel, name: str) -> None:
        self.clock = reel.clock
        self._reel = reel
        self._name = name
        self._broken: VideoError | None = None
        first = reel.read()
        assert first is not None
        self._current = first
        self._following = reel.read()

    def rows(self, ticks: Ticks) -> Iterator[Picture]:
        """One clip's rows, for all of its views. Clips must come in order, and must not overlap."""
        self._move_to(ticks)
        due = dict.fromkeys(ticks.steps, ticks.start)
        while True:
            leaves = self._until() - self._reel.slack
            self._check(ticks)
            for stream, step in ticks.steps.items():
                rgb = None
                # The first row is due even from a still, which has no duration.
                while due[stream] < min(leaves, ticks.end) or due[stream] == ticks.start:
                    if rgb is None:
                        rgb = self._current.draw(ticks.order.views[stream])
                    yield Picture(stream, float(due[stream] - ticks.start), self._current.source_time, rgb)
                    due[stream] += step
            if self._following is None or leaves >= ticks.end:
                return
            self._advance()

    def duration(self, ticks: Ticks) -> Fraction:
        """Of the clip whose rows have just been read, cut off at the video's end."""
        return min(self._until(), ticks.end) - ticks.start

    def _until(self) -> Fraction:
        return self._following.time if self._following else self._current.time + self._current.duration

    def _move_to(self, ticks: Ticks) -> None:
        if self._broken:
            raise self._broken
        start = ticks.start + self._reel.slack
        if not 0 <= ticks.start < ticks.end:
            raise self._outside(ticks, "which is not a span of time")
        if self._until() < ticks.start:
            self._advance(skip_to=ticks.start)
        while self._following and self._following.time <= start:
            self._advance()
        if ticks.start and self._until() <= start:
            raise self._outside(ticks, f"but it lasts {float(self._until()):g} s")

    def _advance(self, skip_to: Fraction | None = None) -> None:
        if self._following is None:
            return
        try:
            if skip_to is not None:
                self._reel.skip_to(skip_to)
            self._current, self._following = self._following, self._reel.read()
        except VideoError as error:
            self._broken = error
            raise

    def _check(self, ticks: Ticks) -> None:
        # Damage to the next picture counts too: a picture lost in between would prolong this one.
        if damage := self._current.damage or (self._following and self._following.damage):
            raise VideoError(damage.cause, f"{damage.detail}, near {float(self._until()):.2f} s")
        until = min(self._until(), ticks.end)
        limits.check_hold(self._name, until - max(self._current.time, ticks.start))
        limits.check_duration(self._name, until - ticks.start)

    def _outside(self, ticks: Ticks, reason: str) -> VideoError:
        clip = ticks.order.clip
        span = f"from {clip.start:g} s" + ("" if clip.end is None else f" to {clip.end:g} s")
        return VideoError("clip outside video", f"a clip of {self._name} runs {span}, {reason}")

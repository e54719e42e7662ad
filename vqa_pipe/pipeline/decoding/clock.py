"""When each decoded frame comes on screen."""

from fractions import Fraction

import av

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding.packets import Packets, as_fraction

_DEFAULT_RATE = Fraction(25)  # what FFmpeg assumes too
_MAX_RATE = 480  # beyond this, a declared rate is only the unit of the timestamps
_MAX_STEP_BACK_SECONDS = 1
_FINE_TIME_BASE = Fraction(1, 1000)


class Clock:
    """Times frames by their timestamps or, where the file has none, by the stream's rate."""

    def __init__(self, packets: Packets, name: str) -> None:
        self._packets = packets
        self._name = name
        self._unit = packets.time_base
        self._period = 1 / _rate(packets.stream)
        self._counted = _lacks_timestamps(packets)
        # AVI numbers its slots at a fixed rate, empty ones included, and keeps no display order.
        self._slotted = packets.container.format.name == "avi"
        self.name = "rate" if self._counted or self._slotted else "timestamps"
        # Matroska rounds 2/30 s up to 67 ms, yet that picture is on screen at 2/30 s. A coarse time base
        # is the frame period itself, and rounds nothing.
        rounds = self.name == "timestamps" and self._unit <= _FINE_TIME_BASE
        self.slack = self._unit / 2 if rounds else Fraction(0)
        self.origin: Fraction | None = None
        self._last = Fraction(0)
        self._duration = self._period

    def place(self, frame: av.VideoFrame) -> tuple[Fraction, Fraction, float]:
        """The frame's time after the first picture, its likely duration, and its time in the file."""
        timestamp = None if self._counted else frame.dts if self._slotted else frame.best_effort_timestamp
        if timestamp is not None:
            now, source_time = timestamp * self._unit, self._packets.source_time(timestamp)
        else:
            now = Fraction(0) if self.origin is None else self._last + self._duration
            source_time = float(now)
        if self.origin is None:
            self.origin = self._last = now
        gap = now - self._last
        if gap < -_MAX_STEP_BACK_SECONDS:
            raise VideoError("corrupt", f"the timestamps of {self._name} run back at {source_time:.2f} s")
        if frame.duration and frame.duration > 0 and self.name == "timestamps":
            self._duration = frame.duration * self._unit
        elif gap > 0:
            self._duration = self._period if abs(gap - self._period) <= 2 * self.slack else gap
        self._last = max(now, self._last)
        return self._last - self.origin, self._duration, source_time


def _lacks_timestamps(packets: Packets) -> bool:
    if packets.container.format.flags & av.format.Flags.no_timestamps.value:
        return True
    marks = {(packet.pts, packet.dts) for packet in packets.queue}
    return marks == {(None, None)} or (len(marks) == 1 and len(packets.queue) > 1)


def _rate(stream: av.VideoStream) -> Fraction:
    declared = map(as_fraction, (stream.guessed_rate, stream.average_rate))
    return next((rate for rate in declared if rate and rate <= _MAX_RATE), _DEFAULT_RATE)

"""When each row is due, and in what order a recording's clips are read."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction

from vqa_pipe.pipeline.decoding.messages import Order

NEVER = Fraction(2**63)


def exact(value: float) -> Fraction:
    """The number that a float stands for: 0.1 is a tenth, and 30000 / 1001 is that ratio."""
    return Fraction(value).limit_denominator(10**6)


class Ticks:
    """The moments that one order samples, in seconds after the recording's first picture."""

    def __init__(self, order: Order) -> None:
        clip = order.clip
        self.order = order
        self.start = exact(clip.start)
        self.end = NEVER if clip.end is None or math.isinf(clip.end) else exact(clip.end)
        self.steps = {stream: 1 / exact(view.fps) for stream, view in order.views.items()}

    def first_from(self, time: Fraction) -> Fraction:
        if time <= self.start:
            return self.start
        elapsed = time - self.start
        tick = self.start + min((math.ceil(elapsed / s) * s for s in self.steps.values()), default=NEVER)
        return tick if tick < self.end else NEVER


class Sweep:
    """Clips that follow one another without overlap, so that one read of the recording serves them all."""

    def __init__(self, first: Ticks) -> None:
        self.clips = [first]

    def accepts(self, ticks: Ticks) -> bool:
        last = self.clips[-1]
        return max(last.start, last.end) <= ticks.start and (
            last.order.clip.image_fps == ticks.order.clip.image_fps
        )

    def first_from(self, time: Fraction) -> Fraction:
        """The first moment, at or after `time`, that any of the clips samples."""
        begun = bisect_right(self.clips, time, key=lambda ticks: ticks.start)
        nearby = self.clips[max(begun - 1, 0) : begun + 1]
        return min(ticks.first_from(time) for ticks in nearby)


def in_reading_order(orders: Sequence[Order]) -> list[Order]:
    """The orders, arranged so that `sweeps` cuts them into as few as their overlaps allow."""
    lanes: list[list[Order]] = []
    free_from: list[tuple[float, int]] = []
    for order in sorted(orders, key=lambda order: order.clip.start):
        if free_from and free_from[0][0] <= order.clip.start:
            _, lane = heapq.heappop(free_from)
        else:
            lane = len(lanes)
            lanes.append([])
        lanes[lane].append(order)
        heapq.heappush(free_from, (math.inf if order.clip.end is None else order.clip.end, lane))
    return [order for lane in lanes for order in lane]


def sweeps(orders: Sequence[Order]) -> list[Sweep]:
    """Cut the orders, as they stand, wherever the recording must be read again."""
    found: list[Sweep] = []
    for ticks in map(Ticks, orders):
        if found and found[-1].accepts(ticks):
            found[-1].clips.append(ticks)
        else:
            found.append(Sweep(ticks))
    return found

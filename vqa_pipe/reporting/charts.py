"""The numbers of the charts and time axes, and how figures are worded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

EDGES = (0, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800, 3600, math.inf)  # of lengths, in seconds
FEWEST_BINS = 5
TIME_STEPS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
MOST_TICKS = 8


class Curve(NamedTuple):
    """Places are from 0 to 1: rightward, and upward."""

    points: list[tuple[float, float, int, float]]  # x, y, the epoch and its value
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, float]]


def histogram(seconds: Sequence[float]) -> list[tuple[str, int]]:
    """Each bin's name and count, without most of the empty bins at either end."""
    counts = np.histogram(seconds, EDGES)[0].tolist()
    filled = np.flatnonzero(counts)
    first = max(0, min(filled[0], filled[-1] + 2 - FEWEST_BINS))
    stop = min(len(counts), max(filled[-1] + 1, first + FEWEST_BINS))
    return [(_bin_name(*EDGES[at : at + 2]), counts[at]) for at in range(first, stop)]


def _bin_name(low: float, high: float) -> str:
    if high == math.inf:
        return f"{low / 3600:g} h +"
    return f"{low:g}\N{EN DASH}{high:g} s" if low < 60 else f"{low / 60:g}\N{EN DASH}{high / 60:g} min"


def curve(history: Sequence[Mapping[str, Any]], key: str) -> Curve | None:
    values = {epoch["number"]: epoch[key] for epoch in history if epoch[key] is not None}
    if not values:
        return None
    low, high = min(0, *values.values()), max(0, *values.values())
    step = _round_step((high - low or 1) / 5)
    first, last = math.floor(low / step), math.ceil(high / step) or int(low == 0)
    y_ticks = [((at - first) / (last - first), round(at * step, 9)) for at in range(first, last + 1)]

    def x(number: int) -> float:
        return (number - 1) / (len(history) - 1) if history[1:] else 0.5

    points = [(x(at), (value / step - first) / (last - first), at, value) for at, value in values.items()]
    every = max(1, int(_round_step(len(history) / MOST_TICKS)))
    return Curve(points, [(x(at), at) for at in values if at == 1 or at % every == 0], y_ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in (1, 2, 5, 10, 20) if each * power >= least)


def time_ticks(seconds: float, screens: float) -> list[tuple[float, str]]:
    """Each tick's time and name, on an axis that is so many screens wide."""
    step = next((each for each in TIME_STEPS if seconds / each <= MOST_TICKS * screens), seconds)
    times = [round(at * step, 2) for at in range(math.ceil(0.96 * seconds / step))]
    return [(time, f"{time:g} s" if seconds < 60 else clock(time, 0)) for time in times]


def clock(seconds: float, digits: int = 2) -> str:
    """A time within a video."""
    seconds = round(seconds, digits)
    if seconds < 60 and digits:
        return f"{seconds:.{digits}f} s"
    (hours, minutes), rest = divmod(int(seconds // 60), 60), seconds % 60
    head = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{head}:{rest:0{digits + 3 if digits else 2}.{digits}f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"

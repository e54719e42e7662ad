"""Who does what, where and when. Boxes are xyxy from 0 to 1, in the picture as displayed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

TOLERANCE = 0.006  # times this close are the same, since files often round them to hundredths


@dataclass(frozen=True, eq=False, repr=False)
class Tube:
    """One action of one actor. Between two of its K times, the box moves evenly."""

    label: str
    times: np.ndarray  # (K,) rising
    boxes: np.ndarray  # (K, 4)
    scores: np.ndarray  # (K,)

    @property
    def start(self) -> float:
        return float(self.times[0])

    @property
    def end(self) -> float:
        return float(self.times[-1])

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    def box_at(self, time: float) -> np.ndarray:
        """(4,) Before its start and after its end, the nearest box."""
        after = int(np.searchsorted(self.times, time))
        near = slice(max(after - 1, 0), after + 1)
        return np.array([np.interp(time, self.times[near], side) for side in self.boxes[near].T])

    def __repr__(self) -> str:
        return f"Tube({self.label!r}, {self.start:.2f} to {self.end:.2f}, score {self.score:.2f})"


class Boxes(NamedTuple):
    """A video's tubes by column, R rows in all. A tube's rows follow each other, in order of time."""

    tubes: np.ndarray  # (R,) a number for each tube
    labels: np.ndarray  # (R,) names, as objects
    times: np.ndarray  # (R,)
    boxes: np.ndarray  # (R, 4)
    scores: np.ndarray  # (R,)

    @classmethod
    def of(cls, tubes: Iterable[Tube]) -> "Boxes":
        listed = [Tube("", np.empty(0), np.empty((0, 4)), np.empty(0)), *tubes]
        lengths = [len(tube.times) for tube in listed]
        return cls(
            np.arange(len(listed)).repeat(lengths),
            np.array([tube.label for tube in listed], object).repeat(lengths),
            *(np.concatenate([getattr(tube, name) for tube in listed]) for name in cls._fields[2:]),
        )

    def take(self, rows: np.ndarray | slice) -> "Boxes":
        return Boxes(*(column[rows] for column in self))

    def each_tube(self) -> Iterator[Tube]:
        for start, stop in pairwise(np.flatnonzero(np.diff(self.tubes, prepend=-1, append=-1))):
            yield Tube(self.labels[start], *self.take(slice(start, stop))[2:])

    def at(self, moments: np.ndarray) -> "Boxes":
        """Each tube at those of the rising `moments` that it covers. The new `times` are their positions."""
        goes_on = np.diff(self.tubes, append=-1) == 0
        following = np.arange(len(goes_on)) + goes_on
        first = np.searchsorted(moments, self.times - TOLERANCE)
        stop = np.where(goes_on, first[following], np.searchsorted(moments, self.times + TOLERANCE))
        rows, positions = unrolled(first, stop)
        here, there = self.take(rows), self.take(following[rows])
        share = ((moments[positions] - here.times) / np.maximum(there.times - here.times, 1e-9)).clip(0, 1)
        return here._replace(
            times=positions,
            boxes=here.boxes + share[:, None] * (there.boxes - here.boxes),
            scores=here.scores + share * (there.scores - here.scores),
        )


def unrolled(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every i and j with starts[i] <= j < stops[i]."""
    counts = stops - starts
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (stops - counts.cumsum())[owners]


def overlap(one: np.ndarray, other: np.ndarray, margin: np.ndarray | float = 0.0) -> np.ndarray:
    """The IoU of boxes (..., 4) that broadcast together, with `margin` added to each width and height."""

    def area(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(high - low + margin, 0).prod(axis=-1)

    shared = area(np.maximum(one[..., :2], other[..., :2]), np.minimum(one[..., 2:], other[..., 2:]))
    union = area(one[..., :2], one[..., 2:]) + area(other[..., :2], other[..., 2:]) - shared
    return shared / np.maximum(union, 1e-12)

"""Tubelets into tubes, one window at a time. Only the tubes that are still open are held."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from vqa_pipe.manifests.tube import Tube, overlap

SWITCHED_ON = 0.5
FAINTEST = 0.02  # a lower score starts no tube and joins none
SAME_TUBELET = 0.5  # the mean IoU at which a window's weaker tubelet repeats a stronger one
LEAST_OVERLAP = 0.2  # of a tube's last box with the box that continues it
SCORE_RATIO = 4.0  # how much surer, or less sure, than a tube its next tubelet may be


class Tubelets(NamedTuple):
    """What the model finds in one window."""

    times: np.ndarray  # (T,) seconds
    boxes: np.ndarray  # (N, T, 4)
    switch: np.ndarray  # (N, T) probabilities
    scores: np.ndarray  # (N, L) probabilities


class _Piece(NamedTuple):
    """A tubelet's frames from one switching on to the next switching off."""

    frames: slice
    rows: np.ndarray  # (K, 6) time, box and score
    score: float


@dataclass(eq=False)
class _Open:
    pieces: list[np.ndarray]
    total: float  # of the pieces' scores

    @property
    def last(self) -> np.ndarray:
        return self.pieces[-1][-1]

    @property
    def score(self) -> float:
        return self.total / len(self.pieces)


def link(
    windows: Iterable[Tubelets], classes: Sequence[str], step: float, duration: float, max_gap: float
) -> Iterator[Tube]:
    """Each tube as soon as it has ended. `step` is the time from one frame to the next."""
    tubes: defaultdict[int, list[_Open]] = defaultdict(list)
    reach, now = step + max_gap + 1e-6, -np.inf
    for window in windows:
        # The last window may overlap the one before, or reach beyond a short video.
        fresh = (window.times > now + step / 4) & (window.times <= max(duration, window.times[0]))
        now = max(now, window.times[-1])
        for label, pieces in _pieces(window, fresh).items():
            for first in sorted({piece.frames.start for piece in pieces}):
                _extend(tubes[label], [piece for piece in pieces if piece.frames.start == first], reach)
        for label, listed in tubes.items():
            for tube in [tube for tube in listed if tube.last[0] + reach < now + step / 4]:
                listed.remove(tube)
                yield _finished(tube, classes[label], step, duration)
    for label, listed in tubes.items():
        yield from (_finished(tube, classes[label], step, duration) for tube in listed)


def _pieces(window: Tubelets, fresh: np.ndarray) -> dict[int, list[_Piece]]:
    """By class, trimmed by the switch, and without repeats."""
    on = (window.switch >= SWITCHED_ON) & fresh
    boxes = window.boxes.clip(0, 1)
    alike = overlap(boxes[:, None], boxes[None]).mean(axis=2) > SAME_TUBELET
    pieces = defaultdict(list)
    for label in np.flatnonzero(window.scores.max(axis=0) >= FAINTEST).tolist():
        scores, taken = window.scores[:, label], np.zeros_like(on)
        for tubelet in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= FAINTEST)]:
            if taken[tubelet][on[tubelet]].any():
                continue
            taken[alike[tubelet]] |= on[tubelet]
            rows = np.column_stack([window.times, boxes[tubelet], scores[tubelet] * window.switch[tubelet]])
            edges = np.flatnonzero(np.diff(on[tubelet], prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                pieces[label].append(_Piece(slice(start, stop), rows[start:stop], scores[tubelet]))
    return pieces


def _extend(tubes: list[_Open], pieces: list[_Piece], reach: float) -> None:
    """Give pieces that start together to the tubes that they fit best. The others start tubes."""
    firsts = np.array([piece.rows[0] for piece in pieces])
    lasts = np.array([tube.last for tube in tubes]).reshape(-1, 6)
    gaps = firsts[:, None, 0] - lasts[:, 0]
    ours, theirs = np.array([[piece.score] for piece in pieces]), np.array([tube.score for tube in tubes])
    fit = overlap(firsts[:, None, 1:5], lasts[:, 1:5])
    weaker = np.minimum(ours, theirs)
    may_join = (
        (gaps > 0)
        & (gaps <= reach)
        & (fit >= LEAST_OVERLAP)
        & (SCORE_RATIO * weaker >= np.maximum(ours, theirs))
    )
    joined = dict(zip(*linear_sum_assignment(may_join * fit * weaker, maximize=True), strict=True))
    for at, piece in enumerate(pieces):
        if at in joined and may_join[at, joined[at]]:
            tubes[joined[at]].pieces.append(piece.rows)
            tubes[joined[at]].total += piece.score
        else:
            tubes.append(_Open([piece.rows], piece.score))


def _finished(tube: _Open, label: str, step: float, duration: float) -> Tube:
    """Its first and last boxes are held for half a step, so that tubelets leave no picture uncovered."""
    rows = np.concatenate([tube.pieces[0][:1], *tube.pieces, tube.pieces[-1][-1:]])
    times = rows[:, 0] + np.r_[-step / 2, np.zeros(len(rows) - 2), step / 2]
    times[-1] = duration if times[-1] > duration - step else times[-1]
    times, distinct = np.unique(times.clip(0, duration), return_index=True)
    return Tube(label, times, rows[distinct, 1:5].astype(np.float32), rows[distinct, 5].astype(np.float32))

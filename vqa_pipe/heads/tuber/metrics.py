"""Frame mAP and video mAP, as each benchmark computes them. Nothing here imports torch."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from vqa_pipe.manifests.actions.annotations import Marked
from vqa_pipe.manifests.tube import Boxes, overlap, unrolled

FRAME_IOU = 0.5
STRICT_IOUS = tuple(percent / 100 for percent in range(50, 100, 5))
VIDEO_IOUS = (0.2, *STRICT_IOUS)
BOUNDARY_IOU = 0.2  # tubes that match at this overlap have their starts and ends compared


class Convention(NamedTuple):
    name: str
    is_act: bool = (
        False  # a pixel is added to each side, a found truth leaves the contest, and AP is a trapezoid
    )
    most_per_frame: int | None = None
    has_tubes: bool = True


_ACT = Convention("the ACT detector's rules", is_act=True)
CONVENTIONS = {
    "ava": Convention("AVA's rules", most_per_frame=50, has_tubes=False),
    "ucf24": _ACT,
    "jhmdb": _ACT,
    "tubes": Convention("PASCAL's rules"),
}


class _Pairs(NamedTuple):
    """Detections and truths of one class that meet."""

    found: np.ndarray
    true: np.ndarray
    overlaps: np.ndarray


class _Ranking:
    """Every detection's score and whether it was right, by class."""

    def __init__(self, is_act: bool) -> None:
        self._is_act = is_act
        self.truths: Counter[str] = Counter()
        self._detections: defaultdict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, truth: Boxes, found: Boxes, pairs: _Pairs, least: float) -> dict[int, int]:
        """Returns the detection that each found truth went to."""
        pairs = _Pairs(*(column[pairs.overlaps >= least] for column in pairs))
        order = np.lexsort((-pairs.overlaps, pairs.found, -found.scores[pairs.found]))
        claims: dict[int, int] = {}
        settled = -1
        for detection, true in zip(pairs.found[order].tolist(), pairs.true[order].tolist(), strict=True):
            if detection != settled and not (self._is_act and true in claims):
                claims.setdefault(true, detection)
                settled = detection
        rows = np.column_stack([found.scores, np.isin(np.arange(len(found.scores)), list(claims.values()))])
        self.truths.update(truth.labels)
        for label in set(found.labels):
            self._detections[label].append(rows[found.labels == label])
        return claims

    def by_class(self) -> dict[str, float]:
        """AP in percent, for the classes that truly occur."""
        return {label: 100 * self._average_precision(label) for label in sorted(self.truths)}

    def _average_precision(self, label: str) -> float:
        scores, right = np.concatenate([np.empty((0, 2)), *self._detections[label]]).T
        right = right[np.argsort(-scores, kind="stable")]
        precision = right.cumsum() / np.arange(1, len(right) + 1)
        if self._is_act:
            heights = (precision + np.r_[1, precision][:-1]) / 2
        else:
            heights = np.maximum.accumulate(precision[::-1])[::-1]
        return float(heights @ right) / self.truths[label]


class Scorer:
    """Takes one video at a time, and keeps two numbers for each detection."""

    def __init__(self, format: str) -> None:
        self._rules = CONVENTIONS[format]
        self._frames = _Ranking(self._rules.is_act)
        self._videos = {iou: _Ranking(self._rules.is_act) for iou in VIDEO_IOUS if self._rules.has_tubes}
        self._boundary_errors: list[np.ndarray] = []
        self._unit = "seconds"

    def add(self, marked: Marked, detected: Boxes) -> None:
        """Both have one unit of time."""
        moments = marked.moments(until=detected.times.max(initial=0))
        truth, found = marked.boxes.at(moments), self._strongest(detected.at(moments))
        margin = 1 / np.array(marked.size) if self._rules.is_act and marked.size else 0.0
        pairs = _meeting(truth, found, margin)
        self._frames.add(truth, found, pairs, FRAME_IOU)
        if not self._videos:
            return

        true, ours = _Extents.of(truth), _Extents.of(found)
        tube_pairs = _tube_pairs(pairs, true, ours)
        for iou, ranking in self._videos.items():
            claims = ranking.add(true.tubes, ours.tubes, tube_pairs, iou)
            if iou == BOUNDARY_IOU:
                errors = moments[true.spans[list(claims)]] - moments[ours.spans[list(claims.values())]]
                self._boundary_errors.append(np.abs(errors))
                self._unit = marked.unit if claims else self._unit

    def summary(self) -> dict[str, Any]:
        """JSON, in percent. There must have been a true box."""
        columns = {"frame_ap": self._frames.by_class()}
        result: dict[str, Any] = {"frame_map": fmean(columns["frame_ap"].values())}
        score, metric = result["frame_map"], "frame mAP"
        if self._videos:
            columns["video_ap"] = self._videos[0.5].by_class()
            maps = {iou: fmean(ranking.by_class().values()) for iou, ranking in self._videos.items()}
            strict = fmean(maps[iou] for iou in STRICT_IOUS)
            result["video_map"] = {str(iou): maps[iou] for iou in (0.2, 0.5, 0.75)} | {"0.5:0.95": strict}
            result["tubes"] = self._videos[0.5].truths.total()
            errors = np.concatenate(self._boundary_errors)
            start, end = errors.mean(axis=0).tolist() if len(errors) else (None, None)
            result["boundary_error"] = {"start": start, "end": end, "unit": self._unit, "tubes": len(errors)}
            score, metric = maps[0.5], "video mAP"
        return {
            "score": score,
            "metric": f"{metric} at IoU 0.5, by {self._rules.name}",
            "boxes": self._frames.truths.total(),
            **result,
            "by_class": {
                label: {name: column[label] for name, column in columns.items()} | {"boxes": boxes}
                for label, boxes in sorted(self._frames.truths.items())
            },
        }

    def _strongest(self, found: Boxes) -> Boxes:
        if self._rules.most_per_frame is None:
            return found
        order = np.lexsort((-found.scores, found.times))
        ranks = np.arange(len(order)) - np.searchsorted(found.times[order], found.times[order])
        return found.take(np.sort(order[ranks < self._rules.most_per_frame]))


class _Extents(NamedTuple):
    """Of tubes whose times are positions among the moments."""

    tubes: Boxes  # a row for each, with its mean score
    of_row: np.ndarray  # (R,) each box's place among them
    spans: np.ndarray  # (M, 2) first and last moment

    @classmethod
    def of(cls, boxes: Boxes) -> "_Extents":
        _, firsts, of_row, counts = np.unique(
            boxes.tubes, return_index=True, return_inverse=True, return_counts=True
        )
        tubes = boxes.take(firsts)._replace(scores=np.bincount(of_row, boxes.scores) / counts)
        return cls(tubes, of_row, np.column_stack([tubes.times, tubes.times + counts - 1]))


def _meeting(truth: Boxes, found: Boxes, margin: np.ndarray | float) -> _Pairs:
    """The boxes that share a moment and a class."""
    codes = {label: code for code, label in enumerate({*truth.labels, *found.labels})}
    true_keys, keys = (
        each.times * len(codes) + np.array([codes[label] for label in each.labels], int)
        for each in (truth, found)
    )
    order = true_keys.argsort(kind="stable")
    ours, places = unrolled(*(np.searchsorted(true_keys[order], keys, side) for side in ("left", "right")))
    return _Pairs(ours, order[places], overlap(found.boxes[ours], truth.boxes[order[places]], margin))


def _tube_pairs(boxes: _Pairs, true: _Extents, ours: _Extents) -> _Pairs:
    """The mean IoU over shared moments times the temporal IoU, which is their sum over the joint span."""
    keys = ours.of_row[boxes.found] * len(true.spans) + true.of_row[boxes.true]
    keys, which = np.unique(keys, return_inverse=True)
    found, truths = np.divmod(keys, max(len(true.spans), 1))
    joint = np.ptp(np.hstack([ours.spans[found], true.spans[truths]]), axis=1) + 1
    return _Pairs(found, truths, np.bincount(which, boxes.overlaps) / joint)

"""How closely the fast path's rows follow those of fp32."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from vqa_pipe.manifests.video import Video

BOX_TOLERANCE = 0.02  # of the picture's side, for each edge


@dataclass(frozen=True)
class Agreement:
    compared: int  # of fp32's rows, or its regions
    found: int  # those that the fast path has too: a region needs the same label and nearly the same box
    cosine: float | None  # the mean over those found


def agreement(fast: Mapping[str, Video], reference: Mapping[str, Video]) -> dict[str, Agreement]:
    """By kind of stream. The reference's videos may be only the starts of the others."""
    by_kind: dict[str, list[float | None]] = defaultdict(list)
    for video_id, exact in reference.items():
        if (video := fast.get(video_id)) is not None:
            for kind in exact.streams:
                by_kind[kind] += _regions(video, exact) if kind == "regions" else _rows(video, exact, kind)
    found = {kind: [each for each in cosines if each is not None] for kind, cosines in by_kind.items()}
    return {
        kind: Agreement(len(by_kind[kind]), len(cosines), fmean(cosines) if cosines else None)
        for kind, cosines in found.items()
    }


def _rows(video: Video, exact: Video, kind: str) -> list[float]:
    expected = exact.stream(kind).read("features")
    if kind == "motion":  # the last window ends with its clip, so the longer clip may not have it
        expected = expected[exact.motion_spans[:, 0] == video.motion_spans[: len(expected), 0]]
    return list(map(_cosine, video.stream(kind).read("features", slice(len(expected))), expected))


def _regions(video: Video, exact: Video) -> list[float | None]:
    cosines = []
    for t in np.unique(exact.regions.row_at, return_index=True)[1]:
        ours, theirs = video.regions[t], exact.regions[t]
        for label, box, features in zip(theirs.labels, theirs.boxes, theirs.features, strict=True):
            gaps = np.where(
                [each == label for each in ours.labels], abs(ours.boxes - box).max(axis=1), np.inf
            )
            close = gaps.min(initial=np.inf) <= BOX_TOLERANCE
            cosines.append(_cosine(ours.features[gaps.argmin()], features) if close else None)
    return cosines


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b) / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-12))

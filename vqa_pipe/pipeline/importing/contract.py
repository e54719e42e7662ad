"""What a reader of someone else's features gives the stage."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vqa_pipe.errors import UsageError, VideoError, VqaPipeError
from vqa_pipe.manifests.inputs import read_json, read_text
from vqa_pipe.manifests.locations import suffix

# One picture's n regions: features (n, D), boxes (n, 4) as xyxy in fractions of the picture, scores and
# labels (n,) and, if the stream has them, attributes and attribute_scores (n,).
Detections = dict[str, np.ndarray]


@dataclass(frozen=True)
class Request:
    source: Path
    class_names: Sequence[str] | None
    attribute_names: Sequence[str] | None
    image_fps: float | None
    frame_size: tuple[int, int] | None


class Incoming(NamedTuple):
    """One video, whose features are read only if the store needs them."""

    video_id: str
    path: str  # its own, or its recording's, as `train` holds out videos of one path together
    mark: str  # changes when the features do
    times: Sequence[float]
    duration: float
    read: Callable[[], Iterator[Detections]]  # one for each time; bad data raises `VideoError`


class GivenEvents(NamedTuple):
    cuts: dict[str, list[int]]  # by video: the rows at which a new event starts
    focus: dict[str, Any]  # `SegmentSettings` for the focal weights that go with them


@dataclass(frozen=True)
class Collection:
    videos: list[Incoming]
    width: int
    labels: Sequence[str]
    fps: float | None  # None for still images
    recipe: dict[str, Any] = field(default_factory=dict)  # whatever else decides the stored numbers
    events: GivenEvents | None = None
    remarks: dict[str, int] = field(default_factory=dict)  # videos that were left out or patched, by why


def bad_features(where: str, cause: str) -> VideoError:
    return VideoError("bad features", f"{where}: {cause}")


def read_names(file: str | os.PathLike[str]) -> list[str]:
    """A vocabulary: a JSON list, or a name on each line. Of `tv,television`, the first is taken."""
    file = os.fspath(file)
    if suffix(file) == ".json":
        names = read_json(file)
    else:
        names = [line.partition(",")[0].strip() for line in read_text(file).split("\n") if line.strip()]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise VqaPipeError(f"{file} must list names, one on each line or as a JSON list")
    return names


def refuse_options(request: Request, format: str, *names: str) -> None:
    for name in names:
        if getattr(request, name) is not None:
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {format} features")

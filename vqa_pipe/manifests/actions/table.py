"""The tube table: a row for each box."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.actions.annotations import Annotations, Marked
from vqa_pipe.manifests.actions.cells import LATEST, SLACK, box_in, number
from vqa_pipe.manifests.datasets.table import split_of
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.tables import MissingColumnError, Row, read_table
from vqa_pipe.manifests.times import seconds_in
from vqa_pipe.manifests.tube import Boxes, Tube

CORNERS = ("x1", "y1", "x2", "y2")
_CORNER_SPELLINGS = ("x1|xmin", "y1|ymin", "x2|xmax", "y2|ymax")
NEEDED = ("video_id|video", "tube|tube_id|track|track_id", "label|action|class", *_CORNER_SPELLINGS)
OPTIONAL = ("time|time_s|seconds|timestamp", "frame", "fps", "width", "height", "score", "split", "recording")


@dataclass
class _Video:
    split: str | None = None
    recording: str | None = None
    tubes: dict[tuple[str, str], dict[float, tuple[float, ...]]] = field(default_factory=dict)


def read_tube_table(location: str) -> Annotations:
    table = read_table(location, NEEDED, OPTIONAL)
    if not table.columns.keys() & {"time", "frame"}:
        raise MissingColumnError(f"{redact(location)} has no column 'time' or 'frame'")
    videos: dict[str, _Video] = defaultdict(_Video)
    spellings: dict[str, str] = {}
    for row in table:
        video, split = videos[as_id(row.filled("video_id"))], split_of(row)
        if split and video.split not in (None, split):
            raise row.error(f"the video is in the {split} split here, and in {video.split} above")
        video.split, video.recording = video.split or split, video.recording or row["recording"] or None
        if not any(row[column] for column in ("label", *CORNERS)):  # a video in which nothing happens
            continue
        label = as_id(" ".join(row.filled("label").split()))
        tube = video.tubes.setdefault((row.filled("tube"), spellings.setdefault(label.casefold(), label)), {})
        try:
            time, values = _time(row), (*_box(row), number(row["score"] or "1", "score"))
        except ValueError as error:
            raise row.error(str(error)) from None
        if tube.setdefault(time, values) != values:
            raise row.error(
                f"the tube {row['tube']} already has another box then; give each actor its own tube"
            )
    if not videos:
        raise VqaPipeError(f"{redact(location)} has a header but no rows")

    is_timed = bool(table.columns.keys() & {"time", "fps"})
    marked = {
        video_id: Marked(
            Boxes.of(_tube(label, boxes) for (_, label), boxes in video.tubes.items()),
            "seconds" if is_timed else "frames",
            split=video.split,
            recording=video.recording,
        )
        for video_id, video in videos.items()
    }
    classes = {spellings[key]: id_ for id_, key in enumerate(sorted(spellings), 1)}
    return Annotations(redact(location), "tubes", classes, marked)


def _time(row: Row) -> float:
    if "time" in row.table.columns:
        time = seconds_in(row, "time")
    else:
        time = number(row["frame"], "frame")
        if time < 0 or not time.is_integer():
            raise ValueError(f"the frame {row['frame']} is not a whole number from 0")
        time /= _positive(row, "fps") if "fps" in row.table.columns else 1
    if time is None or time > LATEST:
        raise ValueError(f"a box needs a time, of at most {LATEST:,}")
    return time


def _box(row: Row) -> tuple[float, ...]:
    cells = [row[corner] for corner in CORNERS]
    in_pixels = (row["width"] or row["height"]) and any(
        number(cell, "coordinate") > 1 + SLACK for cell in cells
    )
    x1, y1, x2, y2 = box_in(cells, *(_positive(row, side) for side in ("width", "height") if in_pixels))
    if x2 < x1 or y2 < y1:
        raise ValueError("x2 or y2 is less than x1 or y1; give two corners, not a corner and a size")
    return x1, y1, x2, y2


def _positive(row: Row, column: str) -> float:
    if (value := number(row[column], column)) <= 0:
        raise ValueError(f"the {column} must be above 0, not {row[column]}")
    return value


def _tube(label: str, boxes: dict[float, tuple[float, ...]]) -> Tube:
    rows = np.array([(time, *values) for time, values in sorted(boxes.items())])
    return Tube(label, rows[:, 0], rows[:, 1:5], rows[:, 5])

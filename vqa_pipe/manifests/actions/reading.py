"""Read true tubes, or predicted ones, in whichever format they come."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.actions.annotations import Annotations, Marked, match_names
from vqa_pipe.manifests.actions.ava import read_ava, read_boxes
from vqa_pipe.manifests.actions.detections import read_detected
from vqa_pipe.manifests.actions.formats import DETECTED, FORMATS, recognise
from vqa_pipe.manifests.actions.table import read_tube_table
from vqa_pipe.manifests.actions.ucf import read_ucf
from vqa_pipe.manifests.locations import redact
from vqa_pipe.manifests.tube import Boxes

Location = str | os.PathLike[str]


def read_tubes(
    location: Location,
    format: str | None = None,
    *,
    label_map: Location | None = None,
    exclude: Location | None = None,
    fold: int | None = None,
) -> Annotations:
    """Annotations of actions. `label_map` and `exclude` go with AVA, and `fold` with JHMDB."""
    location = os.fspath(location)
    if format not in (None, *FORMATS):
        raise UsageError(f"tubes come in the --format {', '.join(FORMATS)}, not {format!r}")
    if Path(location).is_dir():
        raise UsageError(f"{location} is a folder; name the file of tubes")
    format = format or recognise(location) or "tubes"
    if format == DETECTED:
        raise UsageError(f"{redact(location)} holds detections, not annotations; give it as --predictions")
    if format != "ava" and (label_map or exclude):
        raise UsageError(f"--label-map and --exclude go with AVA's CSV, which {redact(location)} is not")
    if format in ("ucf24", "jhmdb"):
        return read_ucf(location, 1 if fold is None else fold)
    if fold is not None:
        raise UsageError(f"--fold goes with JHMDB's pickle, which {redact(location)} is not")
    if format == "ava":
        return read_ava(
            location, *(None if each is None else os.fspath(each) for each in (label_map, exclude))
        )
    return read_tube_table(location)


def tubes_in(location: Location, format: str | None, expected: bool, **options: Any) -> Annotations | None:
    """None if the file is to be read as questions, which `expected` or any of `options` rules out."""
    is_said = expected or format in FORMATS or any(value is not None for value in options.values())
    if is_said or (format is None and recognise(os.fspath(location))):
        return read_tubes(location, format, **options)
    return None


def read_predicted(location: str, truth: Annotations) -> dict[str, Marked]:
    """The predictions, under the names that `truth` has for their videos and classes."""
    format = recognise(location) or ("ava" if truth.format == "ava" else "tubes")
    videos: Mapping[str, Marked]
    if format == "ava" and truth.format != "ava":
        raise UsageError(
            f"{redact(location)} has boxes only at whole seconds; score tubes from JSON or a table"
        )
    if format == "ava":
        videos = read_boxes(location, scored=True)
    else:
        videos = read_detected(location) if format == DETECTED else read_tubes(location, format).videos
    matched = match_names(truth.videos, videos)
    if videos and not matched:
        raise VqaPipeError(
            f"no video of {redact(location)}, such as {next(iter(videos))!r}, is in {truth.location}"
        )
    labels = {label for found in matched.values() for label in videos[found].boxes.labels}
    names = class_names(labels, truth, redact(location), by_id=format == "ava")
    return {name: replace(videos[at], boxes=renamed(videos[at].boxes, names)) for name, at in matched.items()}


def class_names(labels: set[str], truth: Annotations, source: str, by_id: bool = False) -> dict[str, str]:
    """The class of `truth` that each label means, where there is one."""
    known = {str(id_) if by_id else name.casefold(): name for name, id_ in truth.classes.items()}
    names = {label: known[label.casefold()] for label in labels if label.casefold() in known}
    if labels and not names:
        theirs = ", ".join(map(repr, list(known)[:3]))
        raise VqaPipeError(
            f"no class of {source}, such as {min(labels)!r}, is in {truth.location}, which has {theirs}"
        )
    return names


def renamed(boxes: Boxes, names: Mapping[str, str]) -> Boxes:
    """Without the boxes whose label has no new name."""
    labels = np.array([names.get(label) for label in boxes.labels], object)
    return boxes._replace(labels=labels).take(labels.astype(bool))

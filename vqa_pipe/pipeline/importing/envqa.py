"""Env-QA's released features: one HDF5 row per frame, with a fixed number of object slots."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.errors import UsageError, VideoError, VqaPipeError
from vqa_pipe.extras import require
from vqa_pipe.manifests import envqa
from vqa_pipe.manifests.inputs import read_json
from vqa_pipe.pipeline.importing.contract import (
    Collection,
    Detections,
    GivenEvents,
    Incoming,
    Request,
    bad_features,
    read_names,
    refuse_options,
)

FEATURES_FILE = "env_qa_objects.h5"
FILE_NAME = re.compile(re.escape(FEATURES_FILE))
ROWS_FILE = "img_id2pos.json"
NAMES_FILE = "dict_object_name.json"
FPS = 4.0
FRAME_SIZE = (400, 400)
# The authors' loader weighs boxes within 30 pixels of the vertical centre line, and no others.
FOCUS = {"focus": "band", "tau": 30 / 400, "epsilon": 1.0}
WHOLE_IMAGE = "whole image"
ROWS_PER_READ = 32

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@contextmanager
def open_features(request: Request) -> Iterator[Collection]:
    refuse_options(request, "Env-QA", "attribute_names")
    folder = request.source if request.source.is_dir() else request.source.parent
    file = request.source if request.source.is_file() else _find(folder, FEATURES_FILE)
    clips = envqa.read_clip_frames(str(_find(folder, *envqa.CLIP_FILES)))
    row_of = _read_rows(_find(folder, ROWS_FILE))
    classes = request.class_names or read_names(_find(folder, NAMES_FILE))
    labels = [*(_WORD_START.sub(" ", name).lower() for name in classes), WHOLE_IMAGE]
    fps, size = request.image_fps or FPS, request.frame_size or FRAME_SIZE
    has_segments = (folder / envqa.SEGMENTS_FILE).exists()
    segments = envqa.read_segments(str(folder / envqa.SEGMENTS_FILE)) if has_segments else {}

    with _open_hdf5(file) as hdf5:
        table = _FrameTable(file, hdf5, len(classes), size)
        videos, cuts = [], {}
        remarks: Counter[str] = Counter()
        for clip_id, frame_ids in clips.items():
            places = [place for place, frame_id in enumerate(frame_ids) if frame_id in row_of]
            if not places:
                remarks["left out for lack of any frame with features"] += 1
                continue
            rows = [row_of[frame_ids[place]] for place in places]
            times = [0.0, *(place / fps for place in places[1:])]  # a stream's first row is at 0
            path = f"{file}#{envqa.recording_of(clip_id)}"
            mark, duration = table.mark(rows, times), len(frame_ids) / fps
            videos.append(Incoming(clip_id, path, mark, times, duration, partial(table.read, rows)))
            edges = {edge for span in segments.get(clip_id, ()) for edge in span}
            cuts[clip_id] = sorted(edge for edge in edges if 0 < edge < len(rows))
            if has_segments and clip_id not in segments:
                remarks["taken as one event for lack of predicted segments"] += 1
        events = GivenEvents(cuts, FOCUS) if has_segments else None
        yield Collection(videos, table.width, labels, fps, {"frame_size": list(size)}, events, dict(remarks))


class _FrameTable:
    def __init__(self, file: Path, hdf5: Any, classes: int, size: tuple[int, int]) -> None:
        self._file = file
        self._classes = classes
        self._scale = np.tile(size, 2)
        self._arrays = [hdf5.get(name) for name in ("features", "bboxes", "labels")]
        features, boxes, labels = map(_shape, self._arrays)
        if not (len(features) == len(boxes) == 3 and features[:2] == boxes[:2] == labels and boxes[2] >= 4):
            raise VqaPipeError(
                f"{file} must hold numbers as features (frames, objects, D), bboxes (frames, objects, 4) "
                f"and labels (frames, objects); their shapes are {features}, {boxes} and {labels}"
            )
        self._frames, self.width = features[0], features[2]

    def mark(self, rows: Sequence[int], times: Sequence[float]) -> str:
        """Of three frames only, so that a rerun does not read a hundred gigabytes."""
        content = hashlib.sha256(np.array(times).tobytes())
        try:
            for block in self._blocks([rows[0], rows[len(rows) // 2], rows[-1]]):
                content.update(b"".join(array.tobytes() for array in block))
        except VideoError:
            return ""
        return content.hexdigest()[:16]

    def read(self, rows: Sequence[int]) -> Iterator[Detections]:
        for block in self._blocks(rows):
            for features, boxes, labels in zip(*block, strict=True):
                # Empty slots have no box. The authors' vocabulary also ends with a label for padding.
                used = (boxes.sum(axis=1) != 0) & (labels != self._classes)
                if wrong := [label for label in labels[used] if not -1 <= label < self._classes]:
                    raise bad_features(
                        str(self._file), f"label {wrong[0]} is none of the {self._classes} names"
                    )
                is_object = labels[used] >= 0
                yield {
                    "features": features[used],
                    "boxes": boxes[used, :4] / self._scale,
                    "scores": is_object,  # none were released; 0 keeps the whole image out of events' objects
                    "labels": np.where(is_object, labels[used], self._classes),
                }

    def _blocks(self, rows: Sequence[int]) -> Iterator[list[np.ndarray]]:
        if max(rows) >= self._frames:
            raise bad_features(str(self._file), f"{ROWS_FILE} names row {max(rows):,} of {self._frames:,}")
        for run in np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1):
            for first in run[::ROWS_PER_READ]:
                try:
                    yield [array[first : min(first + ROWS_PER_READ, run[-1] + 1)] for array in self._arrays]
                except OSError as error:
                    raise bad_features(str(self._file), str(error)) from None


def _shape(array: Any) -> tuple[int, ...]:
    """() for anything but an array of numbers."""
    return (array.shape or ()) if hasattr(array, "shape") and array.dtype.kind in "fiu" else ()


def _find(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise UsageError(f"{folder} has no {names[0]}; put Env-QA's features and annotations in one folder")


def _read_rows(file: Path) -> dict[str, int]:
    rows = read_json(str(file))
    if not isinstance(rows, dict) or not all(type(row) is int and row >= 0 for row in rows.values()):
        raise VqaPipeError(f"{file} must map each frame's id to the number of its row")
    return rows


def _open_hdf5(file: Path) -> Any:
    h5py = require("h5py", f"reading {file}")
    try:
        return h5py.File(file, "r")
    except OSError as error:
        raise VqaPipeError(f"cannot read {file} as HDF5: {error}") from None

"""Files of detected tubes. They are written a tube at a time, as JSON or as AVA's CSV."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.actions.annotations import Marked
from vqa_pipe.manifests.actions.cells import LATEST
from vqa_pipe.manifests.inputs import read_json
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.outputs import guarded, writing
from vqa_pipe.manifests.tube import TOLERANCE, Boxes, Tube

FORMAT = "vqa-pipe tubes"
VERSION = 1
SUFFIXES = (".json", ".csv")
DIGITS = 4


class JsonWriter:
    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._comma = ""
        file.write(f'{{"format": "{FORMAT}", "version": {VERSION}, "videos": [')

    def add(self, video_id: str, duration: float, tubes: Iterable[Tube], first_second: int = 0) -> None:
        """Times are the video's own, whatever an AVA file would call its first second."""
        self._file.write(
            f'{self._comma}\n{{"video_id": {json.dumps(video_id)}, "duration": {duration}, "tubes": ['
        )
        for number, tube in enumerate(tubes):
            names = ("score", "start", "end", "times", "boxes", "scores")
            values = {name: np.round(np.float64(getattr(tube, name)), DIGITS).tolist() for name in names}
            self._file.write(f"{',' if number else ''}\n {json.dumps({'label': tube.label} | values)}")
        self._file.write("]}")
        self._comma = ","

    def finish(self) -> None:
        self._file.write("\n]}\n")


class AvaWriter:
    def __init__(self, file: IO[str], classes: Mapping[str, int]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._classes = classes

    def add(self, video_id: str, duration: float, tubes: Iterable[Tube], first_second: int = 0) -> None:
        for tube in (each for each in tubes if each.label in self._classes):
            seconds = np.arange(math.ceil(tube.start - TOLERANCE), math.floor(tube.end + TOLERANCE) + 1)
            seen = Boxes.of([tube]).at(seconds)
            for second, box, score in zip(seconds[seen.times], seen.boxes, seen.scores, strict=True):
                where = (
                    guarded(video_id),
                    f"{second + first_second:04}",
                    *(f"{side:.{DIGITS}f}" for side in box),
                )
                self._writer.writerow((*where, self._classes[tube.label], f"{score:.{DIGITS}f}"))

    def finish(self) -> None:
        pass


@contextmanager
def tube_writer(path: Path, classes: Mapping[str, int]) -> Iterator[JsonWriter | AvaWriter]:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        writer = AvaWriter(file, classes) if path.suffix.lower() == ".csv" else JsonWriter(file)
        yield writer
        writer.finish()


def read_detected(location: str) -> dict[str, Marked]:
    document = read_json(location)
    try:
        if document["version"] > VERSION:
            raise VqaPipeError(f"{redact(location)} is of a newer format; upgrade vqa-pipe")
        return {
            as_id(video["video_id"]): Marked(
                Boxes.of(map(_tube, video["tubes"])), length=float(video["duration"])
            )
            for video in document["videos"]
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise VqaPipeError(
            f"{redact(location)} is not laid out as `vqa-pipe detect` writes: {cause}"
        ) from None


def _tube(entry: Mapping[str, Any]) -> Tube:
    times, boxes = np.array(entry["times"], float), np.array(entry["boxes"], float)
    scores = np.array(entry["scores"] if "scores" in entry else [entry["score"]] * len(times), float)
    is_whole = times.ndim == 1 and boxes.shape == (len(times), 4) and scores.shape == times.shape
    if not is_whole or (np.diff(times) < 0).any() or not np.isfinite([*times, *boxes.flat, *scores]).all():
        raise ValueError("a tube needs rising times, and a box and a score for each")
    if np.abs(times).max(initial=0) > LATEST:
        raise ValueError(f"a time is beyond {LATEST:,} seconds")
    return Tube(str(entry["label"]), times, boxes, scores)

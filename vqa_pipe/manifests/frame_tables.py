"""KnowIT's tables of captions and of faces, with a row for each frame: `<episode>/frame_NNNN.jpeg`."""

import ast
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.knowit import scene_named
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.tables import Row, read_table

_PATH = "frame_path|image_files|image_file"
_FRAME = re.compile(r"(?:.*/)?([^/]+)/(?:[^/]*[^/\d])?(\d{1,9})\.\w+")


class FrameTable:
    """What each frame shows. Frame n is on screen for its video's nth second."""

    def __init__(self, location: str, column: str, parse: Callable[[Row], Sequence[str]]) -> None:
        self._videos: defaultdict[str, dict[int, Sequence[str]]] = defaultdict(dict)
        for row in read_table(location, [_PATH, column]):
            path = row.filled("frame_path")
            if not (frame := _FRAME.fullmatch(path.replace("\\", "/"))):
                raise row.error(f"{path[:80]!r} is not a frame's path, such as s01e01/frame_0992.jpeg")
            self._videos[as_id(frame[1]).casefold()][int(frame[2])] = parse(row)

    def seen_in(self, question: Question, count: int) -> list[str] | None:
        """What `count` evenly spaced frames of the question's scene show; None if its video has no rows."""
        name = question.video_id.rpartition("/")[2].casefold()
        scene = scene_named(name)
        if not (frames := self._videos.get(scene.episode if scene else name)):
            return None
        if scene:
            first, last = scene.first_frame, scene.last_frame
        else:
            first = math.floor(question.start or 0) + 1
            last = max(frames) if question.end is None else math.ceil(question.end)
        step = (last - first) // count
        numbers = range(first + step, last + 1, step)[:count] if step > 0 else range(first, last + 1)
        return [each for number in numbers for each in frames.get(number, ())]


def read_captions(location: str) -> FrameTable:
    return FrameTable(location, "caption", lambda row: (sys.intern(wording(row["caption"])),))


def read_faces(location: str) -> FrameTable:
    return FrameTable(location, "people|faces", _people)


def faces_of(question: Question) -> list[str]:
    """The names in its `faces` column."""
    try:
        return _names_in(question.columns.get("faces", ""))
    except ValueError as error:
        raise VqaPipeError(
            f"the faces of {question.text!r} about video {question.video_id!r}: {error}"
        ) from None


def _names_in(cell: str) -> list[str]:
    """The names in `['Amy', 'Raj']` or `Amy|Raj`, in lower case. Raises a ValueError for a broken list."""
    try:
        names = ast.literal_eval(cell) if cell.startswith("[") else cell.split("|")
        return [sys.intern(wording(name).casefold()) for name in names if name.strip()]
    except (AttributeError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        raise ValueError(f"cannot read the names in {cell[:80]!r}; write ['Amy', 'Raj'] or Amy|Raj") from None


def _people(row: Row) -> tuple[str, ...]:
    try:
        return tuple(_names_in(row["people"]))
    except ValueError as error:
        raise row.error(str(error)) from None

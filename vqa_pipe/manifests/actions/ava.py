"""AVA's CSV files, label map and excluded seconds."""

import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile

import numpy as np

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.actions.annotations import Annotations, Marked
from vqa_pipe.manifests.actions.cells import box_in, number
from vqa_pipe.manifests.datasets.files import files_by_depth
from vqa_pipe.manifests.inputs import fault, read_text
from vqa_pipe.manifests.locations import absolute, as_id, base_name, parent, redact
from vqa_pipe.manifests.outputs import unguarded
from vqa_pipe.manifests.question import split_in
from vqa_pipe.manifests.tables import headless_rows
from vqa_pipe.manifests.tube import Boxes

log = logging.getLogger(__name__)

_ROW = "a video id, a second, x1, y1, x2, y2, an action id and perhaps a person id or a score"
_ITEM = re.compile(r"""\{((?:"[^"\n]*"|[^{}"])*+)\}""")
_NAME = re.compile(r"""\bname\s*:\s*(["'])(.*?)\1""")
_ID = re.compile(r"\b(?:label_)?id\s*:\s*(\d{1,9})")
_VERSION = re.compile(r"v\d\.\d")


def read_ava(location: str, label_map: str | None, exclude: str | None) -> Annotations:
    """Each companion is a file, "none", or None to take the one that lies beside the annotations."""
    label_map = _companion(location, label_map, "--label-map", r".*(action_list|label_?map).*|.*\.pbtxt")
    exclude = _companion(location, exclude, "--exclude", rf".*{split_in(base_name(location))}_excluded.*")
    names = _read_label_map(label_map) if label_map else None
    excluded = defaultdict(list)
    for _, video_id, second, _ in _rows(exclude) if exclude else ():
        excluded[video_id].append(second)

    videos = {}
    ids: set[str] = set()
    for video_id, marked in read_boxes(location, scored=False).items():
        assert marked.keyframes is not None
        boxes, keyframes = marked.boxes, np.setdiff1d(marked.keyframes, excluded[video_id])
        ids.update(boxes.labels)
        kept = np.isin(boxes.times, keyframes)
        if names:
            labels = np.array([names.get(int(label)) for label in boxes.labels], object)
            boxes, kept = boxes._replace(labels=labels), kept & labels.astype(bool)
        videos[video_id] = Marked(boxes.take(kept), keyframes=keyframes)
    if names and ids and not names.keys() & set(map(int, ids)):
        raise VqaPipeError(f"{redact(str(label_map))} names none of the action ids in {redact(location)}")
    classes = {name: id_ for id_, name in sorted((names or {int(id_): id_ for id_ in ids}).items())}
    return Annotations(redact(location), "ava", classes, videos, tuple(filter(None, (label_map, exclude))))


def read_boxes(location: str, *, scored: bool) -> dict[str, Marked]:
    """Each row is a tube of its own, labelled with its action id. If `scored`, column 8 is its score."""
    seconds: dict[str, set[float]] = defaultdict(set)
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for line, video_id, second, rest in _rows(location):
        seconds[video_id].add(second)
        if not rest:  # somebody looked, and nobody was there
            continue
        try:
            if len(rest) not in (5, 6) or not (action := number(rest[4], "action id")).is_integer():
                raise ValueError(f"expected {_ROW}")
            score = number(rest[5], "score") if scored and rest[5:] else 1
            values[video_id].extend((action, second, *box_in(rest[:4]), score))
        except ValueError as error:
            raise fault(location, line, str(error)) from None

    videos = {}
    for video_id, keyframes in seconds.items():
        rows = np.frombuffer(values[video_id]).reshape(-1, 7)
        actions, which = np.unique(rows[:, 0], return_inverse=True)
        labels = np.array([str(int(action)) for action in actions], object)[which]
        boxes = Boxes(np.arange(len(rows)), labels, rows[:, 1], rows[:, 2:6], rows[:, 6])
        videos[video_id] = Marked(boxes, keyframes=np.array(sorted(keyframes)))
    return videos


def _rows(location: str) -> Iterator[tuple[int, str, float, list[str]]]:
    """Line, video id, second and further cells, below any title or header."""
    text = read_text(location)
    rows = headless_rows(location, text)
    line = 0
    for line, cells in dropwhile(lambda row: not "".join(row[1][1:2])[:1].isdigit(), rows):
        while not cells[-1]:
            cells.pop()
        try:
            if not cells[0] or len(cells) < 2:
                raise ValueError(f"expected {_ROW}")
            yield line, as_id(unguarded(cells[0])), number(cells[1], "second"), cells[2:]
        except ValueError as error:
            raise fault(location, line, str(error)) from None
    if not line and text.strip():
        raise VqaPipeError(f"{redact(location)} has no row that starts with a video id and a second")


def _read_label_map(location: str) -> dict[int, str]:
    names: dict[int, str] = {}
    for item in _ITEM.findall(read_text(location)):
        name, id_ = _NAME.search(item), _ID.search(item)
        if not name or not id_ or not name[2] or name[2] in names.values() or int(id_[1]) in names:
            shown = " ".join(item.split())[:80]
            raise VqaPipeError(
                f"{redact(location)}: each item needs a name and an id of its own, unlike {shown}"
            )
        names[int(id_[1])] = name[2]
    if not names:
        raise VqaPipeError(f'{redact(location)} is not a label map: it has no item {{ name: "walk" id: 14 }}')
    return names


def _companion(location: str, given: str | None, option: str, pattern: str) -> str | None:
    if given is not None:
        return None if given.lower() == "none" else given
    beside = next(files_by_depth(parent(absolute(location)), 1))
    found = [file for file in beside if re.fullmatch(pattern, base_name(file), re.IGNORECASE)]
    # A download has a map of all 80 classes, and one of the 60 that are scored.
    for wanted in (*_VERSION.findall(base_name(location)), "activitynet"):
        found = [file for file in found if wanted in base_name(file)] or found
    if len(found) > 1:
        both = " and ".join(map(redact, found[:2]))
        raise UsageError(f"both {both} could go with {redact(location)}; choose with {option}")
    if found:
        log.info("Using %s %s", option, redact(found[0]))
    return found[0] if found else None

"""UCF101-24 and JHMDB: `pyannot.pkl` or its like in JSON, and the ACT detector's `*-GT.pkl`."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.actions.annotations import Annotations, Marked
from vqa_pipe.manifests.inputs import opened, read_json
from vqa_pipe.manifests.locations import as_id, redact, suffix
from vqa_pipe.manifests.pickles import load_arrays
from vqa_pipe.manifests.question import split_named
from vqa_pipe.manifests.tube import Boxes, Tube

UCF_SIZE = (320, 240)
UCF_TEST_GROUPS = range(1, 8)  # of its first split, the only one that UCF101-24 uses
MAX_FRAMES = 10**7

_UCF_NAME = re.compile(r"v_(\w+)_g(\d\d)(?=_c\d\d$)")


def read_ucf(location: str, fold: int = 1) -> Annotations:
    """`fold` chooses among the splits of an ACT file, from 1."""
    shown = redact(location)
    content = read_json(location) if suffix(location) == ".json" else _unpickled(location)
    try:
        is_act = "gttubes" in content
        if fold not in range(1, (folds := len(content["test_videos"]) if is_act else 1) + 1):
            raise UsageError(f"--fold must be from 1 to {folds} for {shown}, not {fold}")
        names, videos = _from_act(content, fold) if is_act else _from_pyannot(content)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise VqaPipeError(f"{shown} is not laid out as pyannot.pkl or JHMDB-GT.pkl is: {cause}") from None
    is_ucf = not is_act or any(_UCF_NAME.search(name) for name in videos)
    classes = {name: label + 1 for label, name in sorted(names.items())}
    return Annotations(shown, "ucf24" if is_ucf else "jhmdb", classes, videos)


def _unpickled(location: str) -> Any:
    with opened(location) as file:
        try:
            return load_arrays(file)
        except Exception as error:
            raise VqaPipeError(f"{redact(location)} is not a pickle of plain data: {error}") from None


def _from_pyannot(content: Mapping[str, Any]) -> tuple[dict[int, str], dict[str, Marked]]:
    listed = {name: video["tubes" if "tubes" in video else "annotations"] for name, video in content.items()}
    names: dict[int, str] = {}
    for name, tubes in listed.items():
        ucf = _UCF_NAME.search(name)
        for label in (int(tube["label"]) for tube in tubes):
            names.setdefault(label, name.rpartition("/")[0] or (ucf[1] if ucf else str(label)))
    names = names if len(set(names.values())) == len(names) else {label: str(label) for label in names}

    videos = {}
    for name, video in content.items():
        tubes = []
        for tube in listed[name]:
            # Most are uint8, in which x + width overflows.
            xywh = np.array(tube["boxes_xywh" if "boxes_xywh" in tube else "boxes"], float).reshape(-1, 4)
            frames = range(int(tube["sf"]), int(tube["ef"]))
            if len(frames) != len(xywh):
                raise ValueError(f"a tube of {name} has {len(xywh)} boxes for {len(frames)} frames")
            corner = xywh[:, :2] - 1  # pixels count from 1
            tubes.append((names[int(tube["label"])], np.column_stack([frames, corner, corner + xywh[:, 2:]])))
        split = split_named(video.get("split", ""))
        if "split" not in video and (ucf := _UCF_NAME.search(name)):
            split = "test" if int(ucf[2]) in UCF_TEST_GROUPS else "train"
        videos[as_id(name)] = _marked(name, tubes, int(video["numf"]), UCF_SIZE, split)
    return names, videos


def _from_act(content: Mapping[str, Any], fold: int) -> tuple[dict[int, str], dict[str, Marked]]:
    names = dict(enumerate(map(str, content["labels"])))
    videos = {}
    for split in ("train", "test"):
        for name in content[f"{split}_videos"][fold - 1]:
            tubes = [
                (names[int(label)], np.array(rows, float)[:, :5] - (1, 0, 0, 0, 0))  # frames count from 1
                for label, listed in content["gttubes"].get(name, {}).items()
                for rows in listed
            ]
            height, width = map(float, content["resolution"][name])
            videos[as_id(name)] = _marked(name, tubes, int(content["nframes"][name]), (width, height), split)
    return names, videos


def _marked(
    name: str, tubes: list[tuple[str, np.ndarray]], frames: int, size: tuple[float, float], split: str | None
) -> Marked:
    """Each tube is a label, and rows of frame, x1, y1, x2 and y2 in pixels."""
    if not 0 < frames <= MAX_FRAMES or not min(size) > 0:
        raise ValueError(f"{name} has {frames} frames of {size[0]:g} x {size[1]:g}")
    if not all(np.isfinite(rows).all() and (np.diff(rows[:, 0]) > 0).all() for _, rows in tubes):
        raise ValueError(f"a tube of {name} has frames out of order, or boxes that are not numbers")
    boxes = Boxes.of(
        Tube(label, rows[:, 0], rows[:, 1:] / (size * 2), np.ones(len(rows))) for label, rows in tubes
    )
    group = _UCF_NAME.search(name)  # the clips of a group were cut from one recording
    return Marked(
        boxes, "frames", frames, frames, size=size, split=split, recording=group[0] if group else None
    )

"""How Env-QA names its files and clips."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.locations import base_name, filesystem, is_url, redact, suffix, unreadable

QUESTION_FILES = tuple(f"{split}_full_question.json" for split in ("train", "val", "test"))

_KEYS = frozenset({"question_id", "video_id", "question", "question_type"})
_CLIP_ID = re.compile(r"FloorPlan\d+_[a-z]+_\d+(_.+)?")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?![a-z])")
_STEPS = re.compile(r"_(\d{1,3})Step(?:_|$)")


def question_files(location: str) -> list[str]:
    """The location itself or, if it is a folder, Env-QA's question files in it."""
    files = [f"{location.rstrip('/')}/{name}" for name in QUESTION_FILES]
    if not is_url(location):
        if not Path(location).is_dir():
            return [location]
        if found := [file for file in files if Path(file).exists()]:
            return found
        raise UsageError(f"{redact(location)} is a folder without {QUESTION_FILES[0]}; name a QA table")
    if suffix(location):
        return [location]
    try:
        return [file for file in files if _exists(file)] or [location]
    except OSError as error:
        raise unreadable(location, error) from None


def _exists(url: str) -> bool:
    fs, path = filesystem(url)
    return fs.exists(path)


def is_question_file(file: str, columns: Collection[str], video_ids: Iterable[str]) -> bool:
    if not _KEYS.issubset(columns):
        return False
    return base_name(file) in QUESTION_FILES or all(map(_CLIP_ID.fullmatch, video_ids))


def split_of(file: str) -> str | None:
    named = set(_SPLIT.findall(base_name(file).lower()))
    return named.pop() if len(named) == 1 else None


def recording_of(clip_id: str) -> str:
    """FloorPlan325_physics_34_1Step_02 is a cut of FloorPlan325_physics_34."""
    return "_".join(clip_id.split("_")[:3])


def room_of(clip_id: str) -> str:
    return clip_id.partition("_")[0]


def steps_of(clip_id: str) -> int | None:
    """The number of events in a cut, which its id gives as in `_3Step_`."""
    match = _STEPS.search(clip_id)
    return int(match[1]) if match else None

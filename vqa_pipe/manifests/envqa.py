"""How Env-QA names its files and clips, and what its annotations say about them."""

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.locations import absolute, base_name, filesystem, is_url, parent, redact, suffix
from vqa_pipe.manifests.table_formats import read_json

QUESTION_FILES = tuple(f"{split}_full_question.json" for split in ("train", "val", "test"))
CLIP_FILES = ("env_qa_video_annotations_v1.json", "env_qa_video_annotation_v1.json")
SEGMENTS_FILE = "env_qa_full_predicted_segment.json"
EVENT_FILES = ("events.json", "all_instructions.json")  # a generated corpus's, and the dataset's

T = TypeVar("T")

_KEYS = frozenset({"question_id", "video_id", "question", "question_type"})
_CLIP_ID = re.compile(r"FloorPlan\d+_[a-z]+_\d+(_.+)?")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?![a-z])")
_STEPS = re.compile(r"_(\d{1,3})Step(?:_|$)")


def question_files(location: str) -> list[str]:
    """The location itself or, if it is a folder, Env-QA's question files in it."""
    if not _may_be_folder(location):
        return [location]
    files = [f"{location.rstrip('/')}/{name}" for name in QUESTION_FILES]
    if found := list(filter(_exists, files)):
        return found
    if is_url(location):
        return [location]
    raise UsageError(f"{location} is a folder without {QUESTION_FILES[0]}; name a QA table")


def file_beside(location: str, name: str) -> str | None:
    """The file of that name in a folder of question files, or in the folder of one."""
    folder = location.rstrip("/") if _may_be_folder(location) else parent(absolute(location))
    return f"{folder}/{name}" if _exists(f"{folder}/{name}") else None


def _may_be_folder(location: str) -> bool:
    return not suffix(location) and "?" not in location if is_url(location) else Path(location).is_dir()


def _exists(location: str) -> bool:
    if not is_url(location):
        return Path(location).exists()
    fs, path = filesystem(location)
    try:
        return fs.exists(path)
    except Exception:  # each file system raises its own kinds; reading the location will say why
        return False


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


def read_clip_frames(file: str) -> dict[str, list[str]]:
    """Each clip's frame ids, in order."""
    return _read_clips(file, '{"frame_ids": [...]}', lambda clip: list(map(str, _listed(clip["frame_ids"]))))


def read_segments(file: str) -> dict[str, list[tuple[int, int]]]:
    """Each clip's predicted events: the first frame, and the one after the last."""

    def spans(clip: Any) -> list[tuple[int, int]]:
        pairs = (_listed(each["segment_frame"]) for each in _listed(clip["annotations"]))
        return [(int(start), int(end)) for start, end in pairs]

    return _read_clips(file, '{"annotations": [{"segment_frame": [start, end]}]}', spans)


def read_event_counts(file: str) -> dict[str, int]:
    """From one of EVENT_FILES. Env-QA's agent carries out one instruction in each event."""
    return _read_clips(
        file,
        "a list of events",
        lambda clip: len(_listed(clip["events"] if isinstance(clip, dict) else clip)),
    )


def _read_clips(file: str, expected: str, read: Callable[[Any], T]) -> dict[str, T]:
    document = read_json(file)
    if not isinstance(document, dict):
        raise VqaPipeError(f"{redact(file)} must map each clip's id to {expected}")
    clips = {}
    for clip_id, clip in document.items():
        try:
            clips[clip_id] = read(clip)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise VqaPipeError(f"{redact(file)}: the clip {clip_id!r} must hold {expected}") from None
    return clips


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    return value

"""How Env-QA names its files and clips, and what its annotations say about them."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.inputs import read_json
from vqa_pipe.manifests.locations import redact

QUESTION_FILES = tuple(f"{split}_full_question.json" for split in ("train", "val", "test"))
CLIP_FILES = ("env_qa_video_annotations_v1.json", "env_qa_video_annotation_v1.json")
SEGMENTS_FILE = "env_qa_full_predicted_segment.json"
EVENT_FILES = ("events.json", "all_instructions.json")  # a generated corpus's, and the dataset's

T = TypeVar("T")

_STEPS = re.compile(r"_(\d{1,3})Step(?:_|$)")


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

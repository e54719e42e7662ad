"""Which videos TubeR is trained on, and which validate it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.training.selection import FEWEST_TO_HOLD_OUT_FROM, held_out_recordings
from vqa_pipe.manifests.actions.annotations import Annotations, Marked, match_names
from vqa_pipe.manifests.video import Video

log = logging.getLogger(__name__)

LATE = 1.0  # seconds by which a box may outlast its video unremarked


@dataclass(frozen=True)
class Lessons:
    """Videos go by their ids in the store, and their tubes are in seconds."""

    location: str
    format: str
    classes: Mapping[str, int]
    train: dict[str, Marked]
    validation: dict[str, Marked]
    held_out: bool  # the validation videos were taken from the training split
    skipped: int


def choose_lessons(truth: Annotations, videos: Mapping[str, Video], settings: TrainSettings) -> Lessons:
    wanted = {name: marked for name, marked in truth.videos.items() if marked.split != "test"}
    if all(marked.split == "val" for marked in wanted.values()):
        raise VqaPipeError(f"{truth.location} has no videos in the train split")
    usable, recordings, missing = {}, {}, []
    ids = match_names(wanted, videos)
    for name, marked in wanted.items():
        if name not in ids or "motion" not in (video := videos[ids[name]]).streams:
            missing.append(name)
            continue
        usable[video.video_id] = timed = marked.timed(name, video.duration)
        recordings[video.video_id] = marked.recording or video.path or name
        if (last := timed.boxes.times.max(initial=0)) > video.duration + LATE:
            log.warning(
                "%r has a box at %g s, but lasts %g s; such boxes are left out", name, last, video.duration
            )

    train = {video_id: marked for video_id, marked in usable.items() if marked.split != "val"}
    if missing and not (train and settings.skip_missing):
        raise truth.lacking_grids(
            missing, len(wanted), ", or train without them with --skip-missing" * bool(train)
        )
    held_out = len(train) == len(usable) and len(train) >= FEWEST_TO_HOLD_OUT_FROM
    if held_out:
        held = held_out_recordings(list(recordings.values()), settings.seed)
        train = {video_id: marked for video_id, marked in train.items() if recordings[video_id] not in held}
    validation = {video_id: marked for video_id, marked in usable.items() if video_id not in train}
    if not any(len(marked.boxes.times) for marked in validation.values()):  # mAP needs something to find
        train, validation, held_out = usable if held_out else train, {}, False

    taught = {label for marked in train.values() for label in set(marked.boxes.labels)}
    classes = {name: id_ for name, id_ in truth.classes.items() if name in taught}
    if not classes:
        raise VqaPipeError(f"{truth.location} has no boxes in its training videos")
    return Lessons(truth.location, truth.format, classes, train, validation, held_out, len(missing))

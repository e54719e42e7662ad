"""Which questions a head is trained on, which validate it, and which streams it reads."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from vqa_pipe.errors import MissingStreamError, VqaPipeError
from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.heads.scoring.metrics import normalise, true_answer
from vqa_pipe.heads.settings import STREAM_KINDS, TrainSettings
from vqa_pipe.manifests.names import first_few
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video

HELD_OUT_SHARE = 0.15
FEWEST_TO_HOLD_OUT_FROM = 10  # a smaller table needs every question to learn from


@dataclass(frozen=True)
class Selection:
    train: list[Question]
    validation: list[Question]
    held_out: bool  # the validation questions were taken from the training split
    skipped: int
    kinds: tuple[str, ...]
    durations: Mapping[str, float]  # by video id

    @property
    def video_ids(self) -> dict[str, list[str]]:
        splits = {"train": self.train, "val": self.validation}
        return {split: sorted({each.video_id for each in questions}) for split, questions in splits.items()}


def select(questions: Sequence[Question], videos: Mapping[str, Video], settings: TrainSettings) -> Selection:
    wanted = [question for question in questions if question.split != "test"]
    if all(question.split == "val" for question in wanted):
        raise VqaPipeError("the table has no questions in the train split")
    for question in wanted:
        _check_answer(question)

    kinds_of, paths, durations = {}, {}, {}
    for video_id in dict.fromkeys(question.video_id for question in wanted):
        if (video := videos.get(video_id)) is not None:
            kinds_of[video_id], paths[video_id] = set(video.streams), video.path
            durations[video_id] = video.duration
    asked = set(settings.streams or ()) or set().union(*kinds_of.values())
    kinds = tuple(kind for kind in STREAM_KINDS if kind in asked)

    needed = (*kinds, "events")
    usable = [question for question in wanted if kinds_of.get(question.video_id, set()).issuperset(needed)]
    trainable = any(question.split != "val" for question in usable)
    if not trainable or (len(usable) < len(wanted) and not settings.skip_missing):
        raise _unusable(wanted, kinds_of, needed, can_skip=trainable, stored=videos)

    usable = _in_time(usable, durations, settings.skip_missing)
    train = [question for question in usable if question.split != "val"]
    validation = [question for question in usable if question.split == "val"]
    held_out = False
    if not validation:
        train, validation = _hold_out(train, paths, settings.seed)
        held_out = bool(validation)
    return Selection(train, validation, held_out, len(wanted) - len(usable), kinds, durations)


def _check_answer(question: Question) -> None:
    answer = true_answer(question)
    if question.choices and normalise(answer) not in map(normalise, question.choices):
        raise VqaPipeError(
            f"the answer {answer!r} to {question.text!r} about video {question.video_id!r} is not "
            "among its choices"
        )


def _in_time(questions: list[Question], durations: Mapping[str, float], skip: bool) -> list[Question]:
    """The questions whose span begins before their video ends."""
    kept: list[Question] = []
    late: list[Question] = []
    for question in questions:
        (kept if Excerpt.of(question).starts_within(durations[question.video_id]) else late).append(question)
    if late and not (skip and any(question.split != "val" for question in kept)):
        first = late[0]
        raise VqaPipeError(
            f"{len(late)} of {len(questions)} questions start after their video ends, such as {first.text!r} "
            f"at {first.start:g} s of {first.video_id!r}, which lasts {durations[first.video_id]:g} s; "
            "give times in seconds, or train without them with --skip-missing"
        )
    return kept


def _hold_out(
    questions: list[Question], paths: Mapping[str, str], seed: int
) -> tuple[list[Question], list[Question]]:
    if len(questions) < FEWEST_TO_HOLD_OUT_FROM:
        return questions, []
    recordings = [each.recording or paths[each.video_id] or each.video_id for each in questions]
    held = held_out_recordings(recordings, seed)
    pairs = list(zip(questions, recordings, strict=True))
    return [q for q, each in pairs if each not in held], [q for q, each in pairs if each in held]


def held_out_recordings(recordings: Sequence[str], seed: int) -> set[str]:
    """Given each example's. Clips of one recording look alike, and splitting them would flatter the score."""
    sizes = Counter(recordings)
    order = list(sizes)  # in the table's order, so that moving the corpus does not change the split
    random.Random(seed).shuffle(order)
    held, count = set(), 0
    for recording in order:
        if count < HELD_OUT_SHARE * len(recordings) and count + sizes[recording] <= len(recordings) / 2:
            held.add(recording)
            count += sizes[recording]
    return held


def _unusable(
    questions: list[Question],
    kinds_of: Mapping[str, set[str]],
    needed: Iterable[str],
    can_skip: bool,
    stored: Iterable[str],
) -> VqaPipeError:
    """The error for the earliest stage that some video has not been through."""
    ids = [question.video_id for question in questions]
    error, problem, command = VqaPipeError, "that are not in the store", "extract"
    affected = [each for each in ids if each not in kinds_of]
    for kind in needed:
        if affected:
            break
        affected = [each for each in ids if kind not in kinds_of[each]]
        error, problem = MissingStreamError, f"that have no {kind}"
        command = "segment" if kind == "events" else f"extract --{kind} MODEL"

    named = first_few(list(dict.fromkeys(affected)))
    if not kinds_of and (example := next(iter(stored), None)):
        named += f" (its ids are like {example!r}: the path below the folder, without the extension)"
    return error(
        f"{len(affected)} of {len(ids)} questions are about videos {problem}: {named}; "
        f"run `vqa-pipe {command}`" + (", or train without them with --skip-missing" if can_skip else "")
    )

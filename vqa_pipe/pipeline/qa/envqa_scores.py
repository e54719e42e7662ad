"""Env-QA's scores by role, by the number of events, and by whether training saw the room."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.scoring.metrics import Scores
from vqa_pipe.manifests import envqa
from vqa_pipe.manifests.datasets.files import file_beside
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.questions import read_questions

log = logging.getLogger(__name__)


def envqa_breakdown(
    qa: str,
    table: Sequence[Question],
    questions: Sequence[Question],
    scores: Scores,
    stored_events: Mapping[str, int],
    trained_on: Sequence[str],
) -> dict[str, Any]:
    """`questions` are those of `table` that were scored. The last two stand in where `qa` does not tell."""
    ids = [question.video_id for question in questions]
    breakdown: dict[str, Any] = {"by_role": scores.by_role()}
    counts, sources = _event_counts(qa, set(ids), stored_events)
    if counts:
        breakdown["by_events"] = scores.by(str(counts.get(each, "unknown")) for each in ids)
        breakdown["events_from"] = sources
    if seen := set(map(envqa.room_of, _training_videos(qa, table) or trained_on)):
        breakdown["by_room"] = scores.by("seen" if envqa.room_of(each) in seen else "unseen" for each in ids)
    return breakdown


def _event_counts(qa: str, ids: set[str], stored: Mapping[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """Each video's number of events from the best source that knows it, and how many videos each gave."""
    sources: dict[str, Mapping[str, int]] = {
        "ids": {video_id: steps for video_id in ids if (steps := envqa.steps_of(video_id))}
    }
    for name in envqa.EVENT_FILES:
        try:
            if file := file_beside(qa, name):
                sources[name] = envqa.read_event_counts(file)
        except VqaPipeError as error:  # nobody asked for this file, and it may be something else
            log.warning("Not used for counting events: %s", error)
    sources["stored events"] = stored
    counts: dict[str, int] = {}
    used = {}
    for name, known in sources.items():
        if new := (ids - counts.keys()) & known.keys():
            counts |= {video_id: known[video_id] for video_id in new}
            used[name] = len(new)
    return counts, used


def _training_videos(qa: str, table: Sequence[Question]) -> list[str]:
    training = [question for question in table if question.split == "train"]
    if not training and (file := file_beside(qa, envqa.QUESTION_FILES[0])):
        training = read_questions(file, need_answers=False)
    return [question.video_id for question in training]

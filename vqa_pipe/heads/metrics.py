"""Scores for predicted answers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.questions import Question


def normalise(answer: str) -> str:
    """The form in which two answers are compared."""
    return answer.strip().casefold()


def score(questions: Sequence[Question], predictions: Sequence[str | None]) -> dict[str, Any]:
    """Exact match in percent, ignoring letter case and surrounding space. None is scored as wrong.

    Gives "score", "questions" and "unanswered" and, where questions have types, the same three for
    each type under "by_type".
    """
    if not questions:
        raise VqaPipeError("there are no questions to score")
    outcomes = [_is_right(*pair) for pair in zip(questions, predictions, strict=True)]
    by_type = defaultdict(list)
    for question, outcome in zip(questions, outcomes, strict=True):
        if question.type:
            by_type[question.type].append(outcome)
    result = _tally(outcomes)
    if by_type:
        result["by_type"] = {name: _tally(by_type[name]) for name in sorted(by_type)}
    return result


def true_answer(question: Question) -> str:
    if question.answer is None:
        raise VqaPipeError(
            f"the question {question.text!r} about video {question.video_id!r} has no answer in the table"
        )
    return question.answer


def _is_right(question: Question, prediction: str | None) -> bool | None:
    truth = normalise(true_answer(question))
    return None if prediction is None else normalise(prediction) == truth


def _tally(outcomes: list[bool | None]) -> dict[str, Any]:
    return {
        "score": 100 * outcomes.count(True) / len(outcomes),
        "questions": len(outcomes),
        "unanswered": outcomes.count(None),
    }

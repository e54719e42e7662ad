"""Scores for predicted answers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.roles import parse_roles, role_overlap


def normalise(answer: str) -> str:
    """The form in which two answers are compared."""
    return answer.strip().casefold()


def question_score(question: Question, prediction: str | None) -> float:
    """From 0 to 1: role overlap for Env-QA, else exact match but for letter case and surrounding space."""
    truth = true_answer(question)
    if prediction is None:
        return 0.0
    if question.format == "envqa":
        return role_overlap(parse_roles(question.text, truth), parse_roles(question.text, prediction))
    return float(normalise(prediction) == normalise(truth))


def score(questions: Sequence[Question], predictions: Sequence[str | None]) -> dict[str, Any]:
    """The mean `question_score`, in percent. None is scored as wrong.

    Gives "score", "questions" and "unanswered" and, where questions have types, the same three for
    each type under "by_type".
    """
    if not questions:
        raise VqaPipeError("there are no questions to score")
    outcomes = [(question_score(*pair), pair[1] is None) for pair in zip(questions, predictions, strict=True)]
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


def _tally(outcomes: list[tuple[float, bool]]) -> dict[str, Any]:
    scores, unanswered = zip(*outcomes, strict=True)
    return {"score": 100 * sum(scores) / len(scores), "questions": len(scores), "unanswered": sum(unanswered)}

"""Scores for predicted answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.predictions import Predicted
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.roles import ROLES, parse_roles, role_overlap

RESAMPLES = 2000


def normalise(answer: str) -> str:
    """The form in which two answers are compared."""
    return answer.strip().casefold()


def true_answer(question: Question) -> str:
    if question.answer is None:
        raise VqaPipeError(
            f"the question {question.text!r} about video {question.video_id!r} has no answer in the table"
        )
    return question.answer


def question_score(question: Question, prediction: Predicted) -> float:
    """From 0 to 1: role overlap for Env-QA, else exact match but for letter case and surrounding space."""
    truth = true_answer(question)
    if prediction is None:
        return 0.0
    if question.format == "envqa":
        return role_overlap(_roles(question, truth), _roles(question, prediction))
    return float(normalise(str(prediction)) == normalise(truth))


def score(questions: Sequence[Question], predictions: Sequence[Predicted]) -> dict[str, Any]:
    """The mean `question_score`, in percent. None is scored as wrong.

    Gives "score", "questions" and "unanswered" and, where questions have types, the same three for
    each type under "by_type".
    """
    return Scores(questions, predictions).summary()


class Scores:
    """Each question's score, and ways to sum them up. Results are in percent."""

    def __init__(self, questions: Sequence[Question], predictions: Sequence[Predicted]) -> None:
        if not questions:
            raise VqaPipeError("there are no questions to score")
        self._questions = questions
        self._predictions = predictions
        self._scores = [question_score(*pair) for pair in zip(questions, predictions, strict=True)]

    def summary(self) -> dict[str, Any]:
        result = self._tally(range(len(self._scores)))
        if by_type := self.by(question.type or None for question in self._questions):
            result["by_type"] = by_type
        return result

    def by(self, groups: Iterable[str | None]) -> dict[str, dict[str, Any]]:
        """A tally for each group, numbers in numeric order. Questions in the group None are left out."""
        members = defaultdict(list)
        for position, group in enumerate(groups):
            if group is not None:
                members[group].append(position)
        order = sorted(
            members, key=lambda group: (not group.isdecimal(), group.isdecimal() * len(group), group)
        )
        return {group: self._tally(members[group]) for group in order}

    def by_role(self) -> dict[str, dict[str, Any]]:
        """For each role, how often it is right where the true answer fills it."""
        asked: Counter[str] = Counter()
        right: Counter[str] = Counter()
        for question, prediction in zip(self._questions, self._predictions, strict=True):
            given = {} if prediction is None else _roles(question, prediction)
            for role, value in _roles(question, true_answer(question)).items():
                asked[role] += 1
                right[role] += given.get(role) == value
        return {
            role: {"score": 100 * right[role] / asked[role], "questions": asked[role]}
            for role in ROLES
            if asked[role]
        }

    def interval(self, seed: int = 0) -> list[float] | None:
        """The score's 95% bootstrap interval, or None if there is only one recording.

        Whole recordings are resampled, because questions about one of them are right or wrong together.
        """
        names = [question.recording or question.video_id for question in self._questions]
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        if len(numbers) < 2:
            return None
        recordings = [numbers[name] for name in names]
        totals, counts = np.bincount(recordings, self._scores), np.bincount(recordings)
        random = np.random.default_rng(seed)
        draws = (random.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
        means = [100 * totals[draw].sum() / counts[draw].sum() for draw in draws]
        return np.percentile(means, [2.5, 97.5]).tolist()

    def _tally(self, positions: Sequence[int]) -> dict[str, Any]:
        return {
            "score": 100 * sum(self._scores[at] for at in positions) / len(positions),
            "questions": len(positions),
            "unanswered": sum(self._predictions[at] is None for at in positions),
        }


def _roles(question: Question, answer: str | Mapping[str, str]) -> Mapping[str, str]:
    return parse_roles(question.text, answer) if isinstance(answer, str) else answer

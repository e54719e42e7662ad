"""Scores for predicted answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.scoring import consensus, counting
from vqa_pipe.manifests.question import Predicted, Question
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


def right_answers(question: Question) -> tuple[str, ...]:
    """Each person's, where several answered."""
    return question.answers or (true_answer(question),)


@dataclass(frozen=True)
class Metric:
    name: str
    judge: Callable[[Question, Any], float]  # a prediction's score, from 0 to 1
    versions: Mapping[str, "Metric"] = field(default_factory=dict)  # where its official rules have changed
    squared_error: Callable[[str, Predicted], float] | None = None  # where that is what papers report

    def score(self, question: Question, prediction: Predicted) -> float:
        true_answer(question)
        return 0.0 if prediction is None else self.judge(question, prediction)


def _matches(question: Question, prediction: str) -> float:
    return float(normalise(str(prediction)) in map(normalise, right_answers(question)))


def _same_set(question: Question, prediction: str) -> float:
    truth, given = (
        {normalise(item) for item in each.split(",")} for each in (true_answer(question), prediction)
    )
    return float(truth == given)


def _same_roles(question: Question, prediction: str | Mapping[str, str]) -> float:
    return role_overlap(_roles(question, true_answer(question)), _roles(question, prediction))


def _consensus(rules: str) -> Metric:
    accuracy = consensus.RULES[rules]
    return Metric(
        f"consensus accuracy, {rules} rules",
        lambda question, given: accuracy(given, right_answers(question)),
    )


EXACT_MATCH = Metric("exact match", _matches)
_VQA = replace(_consensus("2021"), versions={rules: _consensus(rules) for rules in consensus.RULES})
METRICS = {  # by format; the others are scored by exact match
    "envqa": Metric("role overlap", _same_roles),
    "vqa": _VQA,
    "vqa-mc": _VQA,
    "zjb": Metric("match with any of the answers", _matches),
    "daquar": Metric("same set of answers", _same_set),
    "nextqa-open": Metric("exact match, not the official WUPS", _matches),
    "tgif-count": Metric(
        "100 minus the mean squared error",
        lambda question, given: counting.closeness(true_answer(question), given),
        squared_error=counting.squared_error,
    ),
}


def metric_of(question: Question) -> Metric:
    return METRICS.get(question.format, EXACT_MATCH)


def question_score(question: Question, prediction: Predicted) -> float:
    """From 0 to 1, by the official metric of the question's format. None is wrong."""
    return metric_of(question).score(question, prediction)


def score(questions: Sequence[Question], predictions: Sequence[Predicted]) -> dict[str, Any]:
    """The mean `question_score`, in percent. None is scored as wrong.

    Gives "score", "questions" and "unanswered" and, where questions have types, the same three for
    each type under "by_type".
    """
    return Scores(questions, predictions).summary()


class Scores:
    """Each question's score, and ways to sum them up. Results are in percent."""

    def __init__(
        self, questions: Sequence[Question], predictions: Sequence[Predicted], metric: Metric | None = None
    ) -> None:
        if not questions:
            raise VqaPipeError("there are no questions to score")
        self._questions = questions
        self._predictions = predictions
        score = metric.score if metric else question_score
        self._scores = [score(*pair) for pair in zip(questions, predictions, strict=True)]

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

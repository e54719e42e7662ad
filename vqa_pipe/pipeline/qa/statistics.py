"""`stats`: what a set of questions holds, and how far guessing gets on it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any

from vqa_pipe.heads.data.words import opening
from vqa_pipe.heads.scoring.metrics import Scores, metric_of, normalise
from vqa_pipe.manifests.locations import expanded
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.questions import read_question_set
from vqa_pipe.pipeline.store.nodes import Location

COMMONEST = 20
COVERAGES = (10, 100, 1000)
FOLDS = 5

Trial = tuple[Sequence[Question], Sequence[Question]]  # to learn from, and to score on


def stats(qa: Location, *, format: str | None = None) -> dict[str, Any]:
    """Counts, types, lengths, answers and blind priors. The result is what `--json` prints."""
    found = read_question_set(expanded(qa), format, need_answers=False)
    questions = found.questions
    answered = [question for question in questions if question.answer is not None]
    # One rule for all, because some datasets give types only in their test split.
    has_types = all(question.type for question in answered or questions)
    type_of = _given_type if has_types else _opening
    typed = [question for question in questions if question.type or not has_types]
    return {
        "format": questions[0].format,
        **_sizes(questions),
        "distinct_questions": len({question.text for question in questions}),
        "multiple_choice": sum(bool(question.choices) for question in questions),
        "splits": {
            split: _sizes([question for question in questions if question.split == split])
            for split in dict.fromkeys(question.split for question in questions)
            if split
        },
        "types_from": "dataset" if has_types else "first words",
        "types": dict(Counter(map(type_of, typed)).most_common()),
        "question_words": _lengths([question.text for question in questions]),
        "answers": _distribution([each for question in answered for each in _answers(question)]),
        "blind_prior": _blind_prior(answered, type_of),
        "malformed": found.malformed,
    }


def _given_type(question: Question) -> str:
    return question.type or ""


def _opening(question: Question) -> str:
    return opening(question.text)


def _answers(question: Question) -> list[str]:
    return [normalise(each) for each in question.answers or [question.answer or ""]]


def _sizes(questions: Sequence[Question]) -> dict[str, int]:
    return {
        "questions": len(questions),
        "videos": len({question.video_id for question in questions}),
        "without_answer": sum(question.answer is None for question in questions),
    }


def _lengths(texts: Sequence[str]) -> dict[str, Any]:
    lengths: list[int] = []
    for text, times in Counter(texts).items():
        lengths += [sum(any(map(str.isalnum, word)) for word in text.split())] * times
    return {
        "mean": fmean(lengths),
        "median": median(lengths),
        "max": max(lengths),
        "histogram": {str(length): count for length, count in sorted(Counter(lengths).items())},
    }


def _distribution(answers: Sequence[str]) -> dict[str, Any] | None:
    if not answers:
        return None
    shares = [(answer, 100 * count / len(answers)) for answer, count in Counter(answers).most_common()]
    return {
        "distinct": len(shares),
        "words": _lengths(answers),
        "commonest": dict(shares[:COMMONEST]),
        "coverage": {
            str(top): sum(share for _, share in shares[:top]) for top in COVERAGES if top < len(shares)
        },
    }


def _blind_prior(answered: Sequence[Question], type_of: Callable[[Question], str]) -> dict[str, Any] | None:
    scored_on, trials = _trials(answered)
    if not trials:
        return None
    asked = [question for _, questions in trials for question in questions]

    def score(group_of: Callable[[Question], str]) -> float:
        guesses = [guess for trial in trials for guess in _guesses(*trial, group_of)]
        return Scores(asked, guesses).summary()["score"]

    return {
        "metric": metric_of(asked[0]).name,
        "scored_on": scored_on,
        "questions": len(asked),
        "overall": score(lambda _: ""),
        "per_type": score(type_of),
    }


def _trials(answered: Sequence[Question]) -> tuple[str, list[Trial]]:
    """Train against a held-out split or, where there is none, folds of whole recordings."""
    train = [question for question in answered if question.split == "train"]
    for split in ("test", "val"):
        if train and (held := [question for question in answered if question.split == split]):
            return split, [(train, held)]
    recordings = [question.recording or question.video_id for question in answered]
    fold_of = {name: number % FOLDS for number, name in enumerate(dict.fromkeys(recordings))}
    folds = [(question, fold_of[name]) for question, name in zip(answered, recordings, strict=True)]
    trials: list[Trial] = [
        ([each for each, fold in folds if fold != held], [each for each, fold in folds if fold == held])
        for held in sorted(set(fold_of.values()))
    ]
    return "cross-validation", trials if len(trials) > 1 else []


def _guesses(
    learnt: Sequence[Question], asked: Sequence[Question], group_of: Callable[[Question], str]
) -> list[str]:
    """The commonest answer of each question's group, or its choice that was most often right there."""
    overall: Counter[str] = Counter()
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for question in learnt:
        answers = list(dict.fromkeys(_answers(question)))
        overall.update(answers)
        groups[group_of(question)].update(answers)
    commonest = {group: counts.most_common(1)[0][0] for group, counts in groups.items()}
    fallback = overall.most_common(1)[0][0]

    def guess(question: Question) -> str:
        group = group_of(question)
        if not question.choices:
            return commonest.get(group, fallback)
        counts = groups.get(group, overall)
        return max(question.choices, key=lambda choice: counts[normalise(choice)])

    return [guess(question) for question in asked]

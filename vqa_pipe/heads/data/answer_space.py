"""The three ways to answer (a vocabulary, roles, multiple choice) in one form.

An answer has G slots, and each slot picks one of up to C options. There is one slot, or one for each role.
An option is one of a batch's K candidates: the vocabulary's values, then the choices that the batch offers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np

from vqa_pipe.heads.data.vocabulary import NO_ANSWER, Vocabulary
from vqa_pipe.heads.scoring.metrics import normalise, right_answers
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.roles import render_roles

_SPELT = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_SPELT.split())} | {str(n): n for n in range(1000)}


@dataclass(frozen=True)
class Candidates:
    """K texts. Their N words are joined without padding."""

    words: np.ndarray  # (N,) ids
    lengths: np.ndarray  # (K,)
    numbers: np.ndarray  # (K,) the count that each one names, or NaN

    def __add__(self, other: "Candidates") -> "Candidates":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Candidates(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class AnswerOptions:
    """What B questions may answer."""

    candidates: Candidates
    choices: list[str]  # the last candidates
    known: np.ndarray  # (choices,) each one's position in the vocabulary, or NO_ANSWER
    options: np.ndarray  # (B, G, C) positions among the candidates, padded with NO_ANSWER
    truth: np.ndarray  # (B, G, C) each option's share of the right answers; less than 1 if some are unknown


class AnswerSpace:
    def __init__(self, vocabulary: Vocabulary, max_words: int) -> None:
        self._vocabulary = vocabulary
        self._slots = vocabulary.slots
        self._word_ids = cache(lambda text: vocabulary.word_ids(text, max_words))
        self._values_in = cache(vocabulary.values_in)
        self._known = {normalise(text): at for at, text in enumerate(vocabulary.values)}
        self._values = self._candidates(vocabulary.values)
        sizes = np.array([len(slot) for slot in self._slots])[:, None]
        places = np.arange(sizes.max())
        self._options = np.where(places < sizes, sizes.cumsum(axis=0) - sizes + places, NO_ANSWER)

    def options_for(self, questions: Sequence[Question]) -> AnswerOptions:
        any_open = not all(question.choices for question in questions)
        slots, width = self._options.shape if any_open else (1, 0)
        most = max(width, *(len(question.choices) for question in questions))
        options = np.full((len(questions), slots, most), NO_ANSWER)
        truth = np.zeros(options.shape, np.float32)
        first_choice = len(self._values.lengths) if any_open else 0
        choices: dict[str, int] = {}
        for row, question in enumerate(questions):
            if not question.choices:
                options[row, :, :width] = self._options
                self._mark_open(truth[row], question)
                continue
            on_offer = offered(question)
            places = [choices.setdefault(choice, first_choice + len(choices)) for choice in on_offer.values()]
            options[row, :, 0] = 0  # a slot with one option is certain, so the spare ones add no loss
            options[row, 0, : len(places)] = places
            if question.answer is not None:
                truth[row, 0, : len(places)] = [choice == normalise(question.answer) for choice in on_offer]
        candidates = self._candidates(list(choices))
        known = np.array([self._known.get(normalise(choice), NO_ANSWER) for choice in choices], np.int64)
        return AnswerOptions(
            self._values + candidates if any_open else candidates, list(choices), known, options, truth
        )

    def phrase(self, question: Question, picks: Sequence[int]) -> str:
        """The answer that picks these options, one for each slot."""
        if question.choices:
            return list(offered(question).values())[picks[0]]
        values = [slot[pick] for slot, pick in zip(self._slots, picks, strict=True)]
        if roles := self._vocabulary.roles:
            return render_roles(question.text, dict(zip(roles, values, strict=True)))
        return values[0]

    def chance_of_right(self, question: Question, chances: Sequence[float], empty: Sequence[float]) -> float:
        """The slots' mean chance of being right, but for roles that the true answer leaves `empty`."""
        if question.choices or not self._vocabulary.roles:
            return chances[0]
        return fmean([chance for chance, unused in zip(chances, empty, strict=True) if not unused] or chances)

    def _mark_open(self, truth: np.ndarray, question: Question) -> None:
        answers = () if question.answer is None else right_answers(question)
        for answer in answers:
            for slot, value in enumerate(self._values_in(question.text, answer)):
                if value != NO_ANSWER:
                    truth[slot, value - self._options[slot, 0]] += 1 / len(answers)

    def _candidates(self, texts: Sequence[str]) -> Candidates:
        words = list(map(self._word_ids, texts))
        return Candidates(
            np.fromiter(chain(*words), np.int64),
            np.fromiter(map(len, words), np.int64),
            np.array([_NUMBERS.get(normalise(text), math.nan) for text in texts], np.float32),
        )


def offered(question: Question) -> dict[str, str]:
    """Each distinct choice by its normal form, sorted so that not even a tie depends on the table's order."""
    return dict(sorted((normalise(choice), choice) for choice in question.choices))

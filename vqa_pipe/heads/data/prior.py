"""Which answers training gave to each type of question, and the mask that rules out the others.

A type is read from the question's own words, so that a question asked later has one too.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from vqa_pipe.heads.data.words import opening, split_words
from vqa_pipe.heads.scoring.metrics import right_answers
from vqa_pipe.manifests.question import Question

ANY_TYPE = "*"
ALTERNATIVES = " ... or"
FEWEST_QUESTIONS = 20  # the answers of fewer say little about which ones the type cannot have

Counts = Mapping[str, Sequence[Sequence[int]]]  # by type: pairs of a value's position and its count


def question_type(text: str) -> str:
    """Its first two words. One that offers alternatives is of another type than one that does not."""
    return opening(text) + ALTERNATIVES * ("or" in split_words(text))


def count_answers(questions: Sequence[Question], values_in: Callable[[str, str], list[int]]) -> Counts:
    """A value counts once for each question that anyone answered with it."""
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    sizes = Counter(question_type(question.text) for question in questions)
    for question in questions:
        given = {value for each in set(right_answers(question)) for value in values_in(question.text, each)}
        for name in (ANY_TYPE, question_type(question.text)):
            counts[name].update(value for value in given if value >= 0)
    return {
        name: sorted(map(list, counted.items()))
        for name, counted in sorted(counts.items())
        if counted and (name == ANY_TYPE or sizes[name] >= FEWEST_QUESTIONS)
    }


class Prior:
    def __init__(self, counts: Counts, values: Sequence[str]) -> None:
        self._counts = counts
        self._values = values
        self.of_type = cache(self._dense)
        self._type_of = cache(question_type)

    def counts(self, text: str) -> np.ndarray:
        """(values,) for the question's type or, if that is unseen, for all questions."""
        name = self._type_of(text)
        return self.of_type(name if name in self._counts else ANY_TYPE)

    def allowed(self, text: str) -> np.ndarray:
        """(values,) what the mask leaves: all for an unseen type, and always the question's alternatives."""
        if (name := self._type_of(text)) not in self._counts:
            return np.ones(len(self._values), bool)
        allowed = self.of_type(name) > 0
        if name.endswith(ALTERNATIVES):
            allowed[[value for word in split_words(text) for value in self._holding.get(word, ())]] = True
        return allowed

    def masked(self, questions: Sequence[Question], options: np.ndarray) -> np.ndarray:
        """Which of the questions' `options` (B, G, C) the mask removes. It never removes a choice."""
        masked = np.zeros(options.shape, bool)
        for row, question in enumerate(questions):
            if not question.choices:
                masked[row] = ~self.allowed(question.text)[options[row]]
        return masked

    def _dense(self, name: str) -> np.ndarray:
        row = np.zeros(len(self._values), np.float32)
        positions, counts = np.transpose(self._counts[name])
        row[positions] = counts
        return row

    @cached_property
    def _holding(self) -> dict[str, list[int]]:
        """By word, the values that have it."""
        holding = defaultdict(list)
        for position, value in enumerate(self._values):
            for word in split_words(value):
                holding[word].append(position)
        return holding

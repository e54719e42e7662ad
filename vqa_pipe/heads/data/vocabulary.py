"""The words that a head reads and the answers that it can give."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from vqa_pipe.heads.data.prior import Counts, count_answers
from vqa_pipe.heads.data.words import split_words, words_in
from vqa_pipe.heads.scoring.metrics import normalise, true_answer
from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.roles import ROLES, parse_roles

NO_WORD = 0  # the id of padding, and of every unknown word
NO_ANSWER = -1
WORDS_PER_NAME = 3  # of an object or a character


@dataclass(frozen=True)
class Vocabulary:
    """`words[i]` has id i + 1. Questions, answers and object names share the words.

    An open question is answered with one of `answers` or, if there are `roles`, with a value for each.
    """

    words: Sequence[str]
    answers: Sequence[str] = ()
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # "" leaves a role empty
    word_width: int = 0  # of the pretrained word vectors, if there are any
    sentence_width: int = 0  # of the sentence encoder's vectors, if there is one
    prior: Counts = field(default_factory=dict)  # for the heads that use it, and for the mask

    def __post_init__(self) -> None:
        texts = chain(self.words, self.answers, *self.roles.values())
        if not (self.answers or self.roles) or not all(isinstance(text, str) for text in texts):
            raise ValueError("vocabulary")

    @classmethod
    def learn(
        cls, questions: Sequence[Question], other_texts: Iterable[str], settings: HeadSettings
    ) -> "Vocabulary":
        # If every question has choices, the right ones stand by for a later question that has none.
        unaided = [question for question in questions if not question.choices] or questions
        if all(question.format == "envqa" and not question.choices for question in unaided):
            answers, roles = [], _role_values(unaided)
        else:
            answers, roles = _commonest(unaided, settings.max_answers), {}
        asked = (text for question in questions for text in (question.text, *question.choices))
        learnt = cls(sorted(words_in(chain(asked, other_texts, answers, *roles.values()))), answers, roles)
        if settings.mask or settings.view.prior:
            return replace(learnt, prior=count_answers(unaided, learnt.values_in))
        return learnt

    @property
    def slots(self) -> list[Sequence[str]]:
        """What each part of an open answer can be."""
        return list(self.roles.values()) or [self.answers]

    @cached_property
    def values(self) -> list[str]:
        """The slots, joined."""
        return list(chain(*self.slots))

    def values_in(self, question_text: str, answer: str) -> list[int]:
        """For each slot, the position in `values` of what the answer puts there, or NO_ANSWER."""
        given = [normalise(answer)]
        if self.roles:
            parsed = parse_roles(question_text, answer)
            given = [parsed.get(role, "") for role in self.roles]
        return [self._positions.get(each, NO_ANSWER) for each in enumerate(given)]

    def word_ids(self, text: str, limit: int) -> list[int]:
        """From 1 to `limit` ids."""
        return [self._word_ids.get(word, NO_WORD) for word in split_words(text)[:limit]] or [NO_WORD]

    def name_ids(self, names: Collection[str]) -> np.ndarray:
        """(len(names), WORDS_PER_NAME), padded with NO_WORD."""
        padded = np.full((len(names), WORDS_PER_NAME), NO_WORD)
        for row, name in zip(padded, names, strict=True):
            ids = self.word_ids(name, WORDS_PER_NAME)
            row[: len(ids)] = ids
        return padded

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: id_ for id_, word in enumerate(self.words, start=1)}

    @cached_property
    def _positions(self) -> dict[tuple[int, str], int]:
        keys = ((number, normalise(text)) for number, slot in enumerate(self.slots) for text in slot)
        return {key: position for position, key in enumerate(keys)}


def _commonest(questions: Sequence[Question], limit: int) -> list[str]:
    """The commonest distinct answers, each as it is first spelt."""
    answers = list(map(true_answer, questions))
    spellings = {normalise(answer): answer.strip() for answer in reversed(answers)}
    return [spellings[key] for key in sorted(dict(Counter(map(normalise, answers)).most_common(limit)))]


def _role_values(questions: Sequence[Question]) -> dict[str, list[str]]:
    parsed = [parse_roles(question.text, true_answer(question)) for question in questions]
    return {role: sorted({"", *(each.get(role, "") for each in parsed)}) for role in ROLES}

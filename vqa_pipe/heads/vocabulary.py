"""The words that a head reads and the answers that it can give."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from vqa_pipe.heads.metrics import normalise, true_answer
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.roles import ROLES, parse_roles

NO_WORD = 0  # the id of padding, and of every unknown word
NO_ANSWER = -1

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in set(texts) for word in split_words(text)}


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

    def __post_init__(self) -> None:
        texts = chain(self.words, self.answers, *self.roles.values())
        if not (self.answers or self.roles) or not all(isinstance(text, str) for text in texts):
            raise ValueError("vocabulary")

    @classmethod
    def learn(cls, questions: Sequence[Question], object_names: Iterable[str]) -> "Vocabulary":
        # If every question has choices, the right ones stand by for a later question that has none.
        unaided = [question for question in questions if not question.choices] or questions
        as_roles = all(question.format == "envqa" and not question.choices for question in unaided)
        answers, roles = ([], _role_values(unaided)) if as_roles else (_spellings(unaided), {})
        asked = (text for question in questions for text in (question.text, *question.choices))
        return cls(sorted(words_in(chain(asked, object_names, answers, *roles.values()))), answers, roles)

    @property
    def slots(self) -> list[Sequence[str]]:
        """What each part of an open answer can be."""
        return list(self.roles.values()) or [self.answers]

    def word_ids(self, text: str, limit: int) -> list[int]:
        """From 1 to `limit` ids."""
        return [self._word_ids.get(word, NO_WORD) for word in split_words(text)[:limit]] or [NO_WORD]

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: id_ for id_, word in enumerate(self.words, start=1)}


def _spellings(questions: Sequence[Question]) -> list[str]:
    """Each distinct answer, as it is first spelt."""
    spellings = {normalise(answer): answer.strip() for answer in map(true_answer, reversed(questions))}
    return [spellings[key] for key in sorted(spellings)]


def _role_values(questions: Sequence[Question]) -> dict[str, list[str]]:
    parsed = [parse_roles(question.text, true_answer(question)) for question in questions]
    return {role: sorted({"", *(each.get(role, "") for each in parsed)}) for role in ROLES}

"""The words that a head reads and the answers that it can give."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from vqa_pipe.heads.metrics import normalise, true_answer
from vqa_pipe.manifests.questions import Question

NO_WORD = 0  # the id of padding, and of every word that training did not see
NO_ANSWER = -1

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@dataclass(frozen=True)
class Vocabulary:
    """`words[i]` has id i + 1, and `answers[i]` id i. Questions and object names share the words."""

    words: Sequence[str]
    answers: Sequence[str]

    @classmethod
    def learn(cls, questions: Sequence[Question], object_names: Iterable[str]) -> "Vocabulary":
        texts = [*(question.text for question in questions), *object_names]
        spellings: dict[str, str] = {}
        for question in questions:
            for answer in (true_answer(question), *question.choices):
                spellings.setdefault(normalise(answer), answer.strip())
        words = {word for text in texts for word in split_words(text)}
        return cls(sorted(words), [spellings[key] for key in sorted(spellings)])

    def word_ids(self, text: str, limit: int) -> list[int]:
        """From 1 to `limit` ids."""
        return [self._word_ids.get(word, NO_WORD) for word in split_words(text)[:limit]] or [NO_WORD]

    def answer_id(self, answer: str | None) -> int:
        return NO_ANSWER if answer is None else self._answer_ids.get(normalise(answer), NO_ANSWER)

    def known_choices(self, question: Question) -> dict[int, str]:
        """Answer id -> the question's own spelling, for those of its choices that have an id."""
        ids = {self.answer_id(choice): choice for choice in question.choices}
        ids.pop(NO_ANSWER, None)
        return ids

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: id_ for id_, word in enumerate(self.words, start=1)}

    @cached_property
    def _answer_ids(self) -> dict[str, int]:
        return {normalise(answer): id_ for id_, answer in enumerate(self.answers)}

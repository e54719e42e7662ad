"""How a text is split into words."""

import re
from collections.abc import Iterable

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in set(texts) for word in split_words(text)}


def opening(text: str) -> str:
    """The first two words, which stand for a question's type where none is given."""
    return " ".join(split_words(text)[:2])

"""The knowledge base: N distinct facts and their embeddings. E is the embedder's width."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np
import safetensors.numpy

from vqa_pipe.heads.data.words import split_words, words_in
from vqa_pipe.heads.models.rock.embedder import Embedder

FACTS, VECTORS = "knowledge.json", "knowledge.safetensors"
SIMILARITIES_AT_ONCE = 2**23  # 32 MB
CLOSEST_COMPARED = 8
TYPO_LIKENESS = 0.82

# Words that can come and go without changing what is said. "s" is what is left of "'s".
_FILLER = "a an the that this s is was has had also just really very actually too so then"
FILLER = frozenset(_FILLER.split())


@dataclass
class KnowledgeBase:
    """`merged` maps each fact that was dropped as a near-duplicate to the position of the one that stays."""

    facts: list[str] = field(default_factory=list)
    vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # (N, E), unit length
    merged: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._positions = {_key(fact): at for at, fact in enumerate(self.facts)}
        self._positions |= {_key(fact): at for fact, at in self.merged.items()}

    def position_of(self, fact: str) -> int | None:
        """Whatever its letter case and punctuation."""
        return self._positions.get(_key(fact))

    def to_files(self) -> dict[str, bytes]:
        return {
            FACTS: json.dumps({"facts": self.facts, "merged": self.merged}, indent=1).encode(),
            VECTORS: safetensors.numpy.save({"vectors": self.vectors.astype(np.float16)}),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "KnowledgeBase":
        vectors = safetensors.numpy.load(files[VECTORS])["vectors"].astype(np.float32)
        return cls(vectors=vectors, **json.loads(files[FACTS]))

    def extended(self, facts: Iterable[str], embedder: Embedder, cosine: float) -> "KnowledgeBase":
        """With these facts too. Of near-duplicates the first stays, and the old facts keep their places."""
        spellings: dict[str, str] = {}
        for fact in facts:
            if (key := _key(fact)) and key not in self._positions:
                spellings.setdefault(key, fact)
        if not spellings:
            return self
        old, texts = len(self.facts), [*self.facts, *spellings.values()]
        vectors = np.concatenate([self.vectors.reshape(old, embedder.width), embedder.embed(texts[old:])])
        kept, merged = {at: at for at in range(old)}, dict(self.merged)  # a text's place -> a fact's
        for at, close in _close_before(vectors, old, cosine):
            twin = next(
                (each for each in close if each in kept and say_the_same(texts[at], texts[each])), None
            )
            if twin is None:
                kept[at] = len(kept)
            else:
                merged[texts[at]] = kept[twin]
        return KnowledgeBase([texts[at] for at in kept], vectors[list(kept)], merged)


def say_the_same(one: str, other: str) -> bool:
    """Whether two sentences differ only by filler words, and by typing slips outside names.

    Embeddings alone would merge "Amy left Raj" with "Raj left Amy", and "flat 4A" with "flat 4B".
    """
    these, those = ([word for word in split_words(text) if word not in FILLER] for text in (one, other))
    names = words_in(word for text in (one, other) for word in text.split() if not word.islower())
    return len(these) == len(those) and all(
        this == that or (not {this, that} & names and _is_slip(this, that))
        for this, that in zip(these, those, strict=True)
    )


def _is_slip(one: str, other: str) -> bool:
    """A prefix is no slip, as "happy" and "unhappy" show."""
    same_start = one[0] == other[0] and not (one.endswith(other) or other.endswith(one))
    return (
        same_start and (one + other).isalpha() and SequenceMatcher(None, one, other).ratio() >= TYPO_LIKENESS
    )


def _close_before(vectors: np.ndarray, first: int, cosine: float) -> Iterator[tuple[int, list[int]]]:
    """For each row from `first`, the earlier rows within `cosine`, closest first. Memory is bounded."""
    step = max(1, SIMILARITIES_AT_ONCE // len(vectors))
    for start in range(first, len(vectors), step):
        for at, row in enumerate(vectors[start : start + step] @ vectors[: start + step].T, start):
            close = np.flatnonzero(row[:at] >= cosine)
            yield at, close[np.argsort(-row[close], kind="stable")[:CLOSEST_COMPARED]].tolist()


def _key(fact: str) -> str:
    return " ".join(split_words(fact))

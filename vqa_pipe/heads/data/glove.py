"""Word vectors from a GloVe text file: on each line a word, then its numbers."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from vqa_pipe.errors import VqaPipeError

LONGEST_LINE = 2**20  # bytes; keeps a file that is not text from being read whole
_HEADER = re.compile(rb"\d+ \d+")  # word2vec and fastText begin with their size


def read_word_vectors(file: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """The float32 vectors of those lower-case `words` that the file has. It is read a line at a time."""
    try:
        with Path(file).expanduser().open("rb") as stream:
            vectors = _find(iter(lambda: stream.readline(LONGEST_LINE), b""), words)
    except OSError as error:
        raise VqaPipeError(f"cannot read the word vectors {file}: {error.strerror}") from None
    except ValueError as error:
        raise VqaPipeError(
            f"{file} is not a GloVe text file: {error}. Each line must hold a word and its numbers, "
            "separated by spaces; unpack an archive first"
        ) from None
    if not vectors:
        raise VqaPipeError(f"{file} has a vector for none of the {len(words)} words that are needed")
    return vectors


def _find(lines: Iterable[bytes], words: Collection[str]) -> dict[str, np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, raw in enumerate(lines, start=1):
        line = raw.removeprefix(b"\xef\xbb\xbf").rstrip()
        if not line or (number == 1 and _HEADER.fullmatch(line)):
            continue
        spelling, _, numbers = line.partition(b" ")
        width = width or len(_vector(numbers, number))
        if (found := numbers.count(b" ") + 1) < width:
            raise ValueError(f"line {number} has {found} numbers, and the first has {width}")
        written = spelling.decode(errors="replace")
        word = written.casefold()
        # A longer line is a phrase, such as ". . ." in GloVe's 840B file. Lower case beats other spellings.
        if found == width and word in words and (word not in vectors or word == written):
            vectors[word] = _vector(numbers, number)
    if not width:
        raise ValueError("it is empty")
    return vectors


def _vector(numbers: bytes, line: int) -> np.ndarray:
    try:
        vector = np.array(numbers.split(b" "), np.float64)
    except ValueError:
        raise ValueError(f"line {line} is not a word followed by numbers") from None
    if not (np.abs(vector) < 1e9).all():
        raise ValueError(f"line {line} has a number that is not finite, or is far too large")
    return vector.astype(np.float32)

"""Multiple choice: where a table keeps the choices, and which of them an answer names."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase

from vqa_pipe.manifests.tables import Row

Choices = tuple[str, ...]
Reading = Callable[[str, Choices], str | None]  # an answer as written -> the choice that it names

_COLUMN = re.compile(r"(a|choice|option|)_?(\d{1,2}|(?<!^a)[a-z])")
_LETTER = re.compile(r"\(?([a-z])[.)]?")
_INTEGER = re.compile(r"([0-9]{1,3})(?:\.0)?")  # pandas writes 2.0 in a column that has a gap


def wording(text: str) -> str:
    """Text that looks the same, spelled the same: single plain spaces and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def choice_columns(columns: Iterable[str]) -> list[str]:
    """The longest run of columns such as a0, a1, ... or choice1, choice2, ... or A, B, ..., in order."""
    labelled = {(match[1], match[2]): name for name in columns if (match := _COLUMN.fullmatch(name))}
    numbers = [str(number) for number in range(100)]
    runs: list[list[str]] = [[]]
    for prefix in ("choice", "option", "a", ""):
        for labels in (numbers, numbers[1:], ascii_lowercase) if prefix else (ascii_lowercase,):
            length = next(
                (n for n, label in enumerate(labels) if (prefix, label) not in labelled), len(labels)
            )
            if length > 1:
                runs.append([labelled[prefix, label] for label in labels[:length]])
    return max(runs, key=len)


def choices_of(row: Row, columns: Sequence[str]) -> Choices:
    """A blank choice keeps its place, because answers may count positions."""
    cell = row["choices"]
    if cell in ("", "[]"):
        choices = tuple(wording(row[column]) for column in columns)
        return choices if any(choices) else ()
    listed = _parse_list(cell) if cell.startswith("[") else cell.split("|")
    if len(listed) < 2:
        raise row.error(f'cannot read two or more choices in {cell[:80]!r}; write ["a", "b"] or a|b')
    return tuple(wording(str(choice)) for choice in listed)


def _parse_list(cell: str) -> list[object]:
    for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python spells it
        try:
            listed = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(listed, list) and all(isinstance(each, str | int | float) for each in listed):
            return listed
    return []


def name_choices(
    answers: Sequence[tuple[str, Choices]],
    ambiguous: Callable[[int, str], Exception],
    from_zero: bool = False,
) -> list[str | None]:
    """The choice that each answer names, or None if it names none.

    A table spells its answers one way, so the reading that explains the most of them wins, and text wins
    a tie. `ambiguous` makes the error for the answer at a position. `from_zero` rules out counting from 1.
    """
    best = [_by_text(*each) for each in answers]
    for readings in ([_by_letter], [_by_number(0)] if from_zero else [_by_number(0), _by_number(1)]):
        if None not in best:
            break
        results = [[read(*each) or _by_text(*each) for each in answers] for read in readings]
        first, *others = sorted(results, key=lambda named: named.count(None))
        if first.count(None) >= best.count(None):
            continue
        if others and others[0].count(None) == first.count(None) and others[0] != first:
            at = next(at for at, named in enumerate(first) if named != others[0][at])
            cause = f"{answers[at][0]!r} may count the choices from 0 or from 1"
            raise ambiguous(at, f"{cause}; write the choice's text or its letter")
        best = first
    return best


def choice_at(cell: str, choices: Choices, first: int = 0) -> str:
    """For a dataset that always gives a position. Raises a ValueError if the cell holds none."""
    match = _INTEGER.fullmatch(cell)
    if not match or not 0 <= int(match[1]) - first < len(choices):
        raise ValueError(
            f"{cell[:60]!r} is not a choice's position, from {first} to {first + len(choices) - 1}"
        )
    return choices[int(match[1]) - first]


def _by_text(answer: str, choices: Choices) -> str | None:
    if answer in choices:
        return answer
    return next((choice for choice in choices if choice.casefold() == answer.casefold()), None)


def _by_letter(answer: str, choices: Choices) -> str | None:
    match = _LETTER.fullmatch(answer.lower())
    return _at(choices, ascii_lowercase.index(match[1])) if match else None


def _by_number(first: int) -> Reading:
    def read(answer: str, choices: Choices) -> str | None:
        match = _INTEGER.fullmatch(answer)
        return _at(choices, int(match[1]) - first) if match else None

    return read


def _at(choices: Choices, position: int) -> str | None:
    return (choices[position] or None) if 0 <= position < len(choices) else None

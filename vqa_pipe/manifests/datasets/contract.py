"""What a dataset's reader provides, and the pieces that several readers share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import Choices, choice_at, wording
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.question import Predicted, Question
from vqa_pipe.manifests.table_formats import Grid
from vqa_pipe.manifests.tables import Row, Table, table_of

Answered = Sequence[tuple[Question, Predicted]]


class Place(NamedTuple):
    """A name that a question's video may be stored under, and the question's seconds within that video."""

    name: str
    span: tuple[float, float] | None = None


def as_text(cell: str, _: Question) -> Predicted:
    return wording(cell) or None


def as_choice(cell: str, question: Question) -> Predicted:
    return choice_at(cell, question.choices) if cell else None


@dataclass(frozen=True)
class Submission:
    """A dataset's official file of predictions."""

    suffix: str
    write: Callable[[Answered], str]
    read: Callable[[QaFile], Table | None]  # as a table of predictions, or None for a file of another kind
    answer: Callable[[str, Question], Predicted] = as_text  # from a cell; a ValueError says what is wrong


@dataclass(frozen=True)
class Dataset:
    read: Callable[[QaFile], list[Question]]
    recognises: Callable[[QaFile], bool]
    files: str | None = None  # a pattern for the lower-case names of the download's question files
    places: Callable[[Question], Iterable[Place]] | None = None  # best first; None if ids are exact
    submission: Submission | None = None
    groups: tuple[str, ...] = ()  # the columns that its official report is broken down by, besides the type


def by_name(question: Question) -> list[Place]:
    return [Place(name) for name in (question.video_name, question.video_id) if name]


def choices_in(row: Row, columns: Iterable[str]) -> Choices:
    return tuple(wording(row[column]) for column in columns)


def right_choice(row: Row, column: str, choices: Choices, first: int = 0) -> str | None:
    try:
        return choice_at(row[column], choices, first) if row[column] else None
    except ValueError as error:
        raise row.error(f"the {column} {error}") from None


def position_of(answer: Predicted, question: Question) -> int:
    if answer not in question.choices:
        cause = f"it is none of the choices of {question.text!r} about video {question.video_id!r}"
        raise VqaPipeError(f"cannot save the prediction {answer!r}: {cause}")
    return question.choices.index(answer)


def keyed_predictions(file: QaFile, columns: Sequence[str], items: Iterable[Sequence[Any]]) -> Table:
    """A table from the items of a JSON mapping: each has the cells of `columns`, and then a prediction."""
    rows = [(n, ["" if cell is None else str(cell) for cell in item]) for n, item in enumerate(items, 1)]
    return table_of(file.location, Grid([*columns, "prediction"], rows, "item"))


def json_list(records: Iterable[Mapping[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n]\n"


def json_mapping(mapping: Mapping[Any, Any]) -> str:
    return json.dumps(mapping, ensure_ascii=False, indent=1) + "\n"

"""QA tables."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests import envqa
from vqa_pipe.manifests.choices import choice_columns, choices_of, name_choices, wording
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.tables import Row, Table, heading_key, read_table
from vqa_pipe.manifests.times import TIME_COLUMNS, span_of

FORMATS = ("table", "envqa")

_SPLITS = {
    spelling: split
    for split, spellings in {
        "train": "train training trn",
        "val": "val valid validate validation dev development",
        "test": "test testing tst",
    }.items()
    for spelling in spellings.split()
}
QUESTION_ID = "question_id|qid"
_FIELDS = {  # the spellings of each one's column
    "video_id": "video_id",
    "text": "question",
    "answer": "answer",
    "split": "split",
    "type": "type|question_type",
    "recording": "recording",
    "question_id": QUESTION_ID,
    "start": TIME_COLUMNS[0],
    "end": TIME_COLUMNS[1],
}
_COLUMNS = (*_FIELDS.values(), "choices|options")


@dataclass(frozen=True, slots=True, eq=False)
class _Cells(Mapping[str, str]):
    """A row's other cells, without the cost of a dictionary for each row."""

    names: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> str:
        if name not in self.names:
            raise KeyError(name)
        return self.cells[self.names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


_NO_CELLS = _Cells()


@dataclass(frozen=True, slots=True)
class Question:
    """With `choices`, `answer` is the right one's text. Clips of one `recording` are held out together."""

    video_id: str
    text: str
    answer: str | None = None
    split: str | None = None  # train, val or test
    type: str | None = None
    choices: tuple[str, ...] = ()
    recording: str | None = None
    question_id: str | None = None
    start: float | None = None  # seconds within the video, if the question is about a part of it
    end: float | None = None
    format: str = "table"  # one of FORMATS; it decides the metric
    columns: Mapping[str, str] = field(default_factory=lambda: _NO_CELLS, compare=False)  # all the others


def read_questions(
    location: str | os.PathLike[str], format: str | None = None, *, need_answers: bool = True
) -> list[Question]:
    """The questions of a QA table, or of a folder of Env-QA's question files, in their order.

    `format` is recognised unless it is given. Without `need_answers`, the answer column may be absent.
    """
    if format not in (None, *FORMATS):
        raise UsageError(f"unknown format {format!r}; choose {' or '.join(FORMATS)}")
    questions: list[Question] = []
    for file in envqa.question_files(os.fspath(location)):
        needed = ["video_id", "question", "answer"] if need_answers else ["video_id", "question"]
        table = read_table(file, needed, _COLUMNS)
        listed = _questions_in(table)
        recognised = envqa.is_question_file(file, table.columns, (each.video_id for each in listed))
        questions += _as_envqa(listed, file) if format == "envqa" or (recognised and not format) else listed
    return questions


def _as_envqa(questions: Sequence[Question], file: str) -> Iterator[Question]:
    split = envqa.split_of(file)
    # Env-QA scores its few empty answers like any other.
    blank = "" if any(each.answer for each in questions) else None
    for each in questions:
        yield replace(
            each,
            answer=each.answer or blank,
            split=each.split or split,
            recording=each.recording or sys.intern(envqa.recording_of(each.video_id)),
            format="envqa",
        )


def _questions_in(table: Table) -> list[Question]:
    columns = choice_columns(table.columns)
    known = [*columns, *(name.partition("|")[0] for name in _COLUMNS)]
    taken = {table.columns.get(name) for name in known}
    others = tuple(name for name, position in table.columns.items() if name and position not in taken)
    questions: list[Question] = []
    chosen: list[tuple[int, int]] = []  # position and row number, where the answer must name a choice
    for row in table:
        start, end = span_of(row)
        question = Question(
            video_id=as_id(row.filled("video_id")),
            text=wording(row.filled("question")),
            answer=wording(row["answer"]) or None,
            split=_split(row),
            type=row["type"] or None,
            choices=choices_of(row, columns),
            recording=row["recording"] or None,
            question_id=row["question_id"] or None,
            start=start,
            end=end,
            columns=_Cells(others, tuple(sys.intern(row[name]) for name in others)) if others else _NO_CELLS,
        )
        if question.choices and question.answer:
            chosen.append((len(questions), row.number))
        questions.append(question)
    if not questions:
        raise VqaPipeError(f"{redact(table.location)} has a header but no questions")

    named = name_choices(
        [(questions[at].answer or "", questions[at].choices) for at, _ in chosen],
        lambda which, cause: table.error(chosen[which][1], cause),
        from_zero=bool(columns) and columns[0].endswith("0"),
    )
    for (at, number), choice in zip(chosen, named, strict=True):
        question = questions[at]
        if choice is None:
            raise table.error(number, f"the answer {question.answer!r} is none of {list(question.choices)}")
        if choice != question.answer:
            questions[at] = replace(question, answer=choice)
    return [
        replace(each, choices=tuple(filter(None, each.choices))) if "" in each.choices else each
        for each in questions
    ]


def split_named(spelling: str) -> str | None:
    return _SPLITS.get(spelling.lower())


def _split(row: Row) -> str | None:
    cell = row["split"]
    if cell and not split_named(cell):
        raise row.error(f"unknown split {cell!r}; write train, val or test, or leave it empty")
    return split_named(cell)


def column_of(questions: Sequence[Question], name: str) -> list[str]:
    """Each question's cell in a column of its table, whatever the case and spacing of `name`."""
    others = dict.fromkeys(column for each in questions for column in each.columns)
    for column in others:
        if heading_key(column) == heading_key(name):
            return [each.columns.get(column, "") for each in questions]
    filled = [key for key in _FIELDS if any(getattr(each, key) is not None for each in questions)]
    for attribute in filled:
        if heading_key(name) in map(heading_key, _FIELDS[attribute].split("|")):
            return ["" if (cell := getattr(each, attribute)) is None else str(cell) for each in questions]
    offered = [_FIELDS[attribute].partition("|")[0] for attribute in filled]
    raise UsageError(f"the questions have no column {name!r}; they have {', '.join([*offered, *others])}")

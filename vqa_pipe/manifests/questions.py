"""QA tables, and tables of predictions for them."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests import envqa
from vqa_pipe.manifests.choices import choice_columns, choices_of, name_choices, wording
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.tables import Row, Table, read_table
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
_QUESTION_ID = "question_id|qid"
_OPTIONAL = ("split", "type|question_type", "recording", _QUESTION_ID, "choices|options", *TIME_COLUMNS)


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
        table = read_table(file, needed, ["answer", *_OPTIONAL])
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
    known = ["video_id", "question", "answer", *columns, *(name.partition("|")[0] for name in _OPTIONAL)]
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


def _split(row: Row) -> str | None:
    cell = row["split"]
    if cell and cell.lower() not in _SPLITS:
        raise row.error(f"unknown split {cell!r}; write train, val or test, or leave it empty")
    return _SPLITS.get(cell.lower())


def read_predictions(location: str | os.PathLike[str], questions: Sequence[Question]) -> list[str | None]:
    """The prediction for each question, or None where the table has none."""
    table = read_table(location, ["prediction|answer"], [_QUESTION_ID, "video_id", "question"])
    columns = _key_columns(table, questions)
    rows = _match_by_key(table, questions, columns) if columns else _match_by_order(table, questions)
    predictions = [(wording(row["prediction"]) or None) if row else None for row in rows]

    chosen = [(at, row) for at, row in enumerate(rows) if row and predictions[at] and questions[at].choices]
    named = name_choices(
        [(predictions[at] or "", questions[at].choices) for at, _ in chosen],
        lambda which, cause: chosen[which][1].error(cause),
    )
    for (at, _), choice in zip(chosen, named, strict=True):
        predictions[at] = choice or predictions[at]
    return predictions


def _key_columns(table: Table, questions: Sequence[Question]) -> tuple[str, ...]:
    if "question_id" in table.columns and all(each.question_id for each in questions):
        # Some datasets number the questions of each video afresh.
        if "video_id" in table.columns:
            return "video_id", "question_id"
        if len({each.question_id for each in questions}) == len(questions):
            return ("question_id",)
    return ("video_id", "question") if {"video_id", "question"} <= table.columns.keys() else ()


def _question_key(question: Question, columns: Sequence[str]) -> tuple[str, ...]:
    cells = {"video_id": question.video_id, "question": question.text, "question_id": question.question_id}
    return tuple(_comparable(column, cells[column] or "") for column in columns)


def _row_key(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(_comparable(column, row[column]) for column in columns)


def _comparable(column: str, cell: str) -> str:
    return wording(cell).casefold() if column == "question" else as_id(cell)


def _match_by_key(table: Table, questions: Sequence[Question], columns: Sequence[str]) -> list[Row | None]:
    """A question that is asked n times takes its n rows in order, or the one prediction that all agree on."""
    keys = [_question_key(each, columns) for each in questions]
    asked = Counter(keys)
    found: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in table:
        if (key := _row_key(row, columns)) in asked:
            found[key].append(row)
    if questions and not found:
        raise VqaPipeError(
            f"no row of {redact(table.location)} matches a question by {' and '.join(columns)}; "
            f"the first question has {' and '.join(map(repr, keys[0]))}"
        )
    for key, rows in found.items():
        if len(rows) != asked[key]:
            if other := next((row for row in rows if row["prediction"] != rows[0]["prediction"]), None):
                raise other.error(f"a second, different prediction for {' and '.join(map(repr, key))}")
            rows[:] = rows[:1] * asked[key]
        rows.reverse()
    return [found[key].pop() if key in found else None for key in keys]


def _match_by_order(table: Table, questions: Sequence[Question]) -> list[Row | None]:
    advice = "add the column question_id, or video_id and question"
    rows = list(table)
    if len(rows) != len(questions):
        counts = f"{len(rows):,} predictions for {len(questions):,} questions"
        raise VqaPipeError(f"{redact(table.location)} has {counts}, so they cannot go by order; {advice}")
    shared = [column for column in ("video_id", "question") if column in table.columns]
    for row, question in zip(rows, questions, strict=True):
        if _row_key(row, shared) != _question_key(question, shared):
            raise row.error(f"its {shared[0]} is not that of the question in the same place; {advice}")
    return [*rows]

"""QA tables, and tables of predictions for them."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import choice_columns, choices_of, name_choices, wording
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.tables import Row, Table, read_table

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


def read_questions(location: str | os.PathLike[str]) -> list[Question]:
    """The questions of a QA table, in its order."""
    optional = ["split", "type|question_type", "recording", _QUESTION_ID, "choices|options"]
    table = read_table(location, ["video_id", "question", "answer"], optional)
    columns = choice_columns(table.columns)
    questions: list[Question] = []
    chosen: list[tuple[int, int]] = []  # position and row number, where the answer must name a choice
    for row in table:
        question = Question(
            video_id=as_id(row.filled("video_id")),
            text=wording(row.filled("question")),
            answer=wording(row["answer"]) or None,
            split=_split(row),
            type=row["type"] or None,
            choices=choices_of(row, columns),
            recording=row["recording"] or None,
            question_id=row["question_id"] or None,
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

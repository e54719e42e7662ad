"""Files of predictions: tables, and the datasets' official files."""

import csv
import io
import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import name_choices, wording
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.datasets.contract import Answered, Submission, json_list
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.datasets.table import QUESTION_ID
from vqa_pipe.manifests.locations import as_id, redact, suffix
from vqa_pipe.manifests.outputs import check_output, guarded, unguarded, writing
from vqa_pipe.manifests.question import Predicted, Question
from vqa_pipe.manifests.tables import JSON_SUFFIXES, Row, Table

_PREDICTION = "prediction|answer"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def read_predictions(
    location: str | os.PathLike[str], questions: Sequence[Question], among: Sequence[Question] = ()
) -> list[Predicted]:
    """The prediction for each question, or None where the file has none.

    If `questions` were picked from a larger table, `among`, the file may cover that whole table instead.
    """
    file = QaFile(os.fspath(location), likely=[_PREDICTION])
    submission = DATASETS[questions[0].format].submission if questions else None
    official = submission.read(file) if submission else None
    table = (official or file.table).having([_PREDICTION], [QUESTION_ID, "video_id", "question"])
    listed = list(table)
    if not listed:
        raise VqaPipeError(f"{redact(table.location)} has a header but no predictions")
    covered = among if len(among) == len(listed) else questions
    columns = _key_columns(table, covered)
    rows = _match_by_key(listed, covered, columns) if columns else _match_by_order(table, listed, covered)
    if covered is among:
        picked = set(map(id, questions))  # by identity, as a table may ask the same question twice
        rows = [row for question, row in zip(among, rows, strict=True) if id(question) in picked]
    if questions and not any(rows):
        raise VqaPipeError(
            f"no row of {redact(table.location)} matches a question by {' and '.join(columns)}; "
            f"the first question has {' and '.join(map(repr, _question_key(questions[0], columns)))}"
        )
    if submission and official:
        return [_official(submission, row, each) for row, each in zip(rows, questions, strict=True)]
    return _tabled(rows, questions)


def check_destination(
    file: str, questions: Sequence[Question], inputs: Sequence[str | os.PathLike[str] | None] = ()
) -> None:
    """Make sure, before any work, that `write_predictions` can write there."""
    submission = _submission(questions)
    suffixes = [submission.suffix] if submission else [*_DELIMITERS, ".json", ".jsonl"]
    check_output("--save-predictions", file, suffixes, inputs)


def write_predictions(file: str, questions: Sequence[Question], predictions: Sequence[Predicted]) -> None:
    """The dataset's official file if it has one, and otherwise a table. `read_predictions` reads both."""
    answered = list(zip(questions, predictions, strict=True))
    submission = _submission(questions)
    text = submission.write(answered) if submission else _as_table(answered, suffix(file))
    with writing(Path(file)) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def _submission(questions: Sequence[Question]) -> Submission | None:
    """The official file, if it can be written for these questions."""
    has_ids = questions and all(each.question_id for each in questions)
    return DATASETS[questions[0].format].submission if has_ids else None


def _as_table(answered: Answered, kind: str) -> str:
    has_ids = all(question.question_id for question, _ in answered)
    records = [
        ({"question_id": question.question_id} if has_ids else {})
        | {"video_id": question.video_id, "question": question.text, "prediction": answer or ""}
        for question, answer in answered
    ]
    if kind == ".json":
        return json_list(records)
    if kind == ".jsonl":
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    text = io.StringIO()
    # Quotes keep a cell whole in a spreadsheet that would split it at another delimiter.
    writer = csv.writer(text, delimiter=_DELIMITERS[kind], quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(records[0])
    for record in records:
        cells = (cell if isinstance(cell, str) else json.dumps(cell) for cell in record.values())
        writer.writerow(map(guarded, cells))
    return text.getvalue()


def _cell(row: Row, column: str) -> str:
    return row[column] if suffix(row.table.location) in JSON_SUFFIXES else unguarded(row[column])


def _official(submission: Submission, row: Row | None, question: Question) -> Predicted:
    if row is None:
        return None
    try:
        return submission.answer(_cell(row, "prediction"), question)
    except ValueError as error:
        raise row.error(str(error)) from None


def _tabled(rows: Sequence[Row | None], questions: Sequence[Question]) -> list[Predicted]:
    predictions: list[Predicted] = [
        (wording(_cell(row, "prediction")) or None) if row else None for row in rows
    ]
    chosen = [(at, row) for at, row in enumerate(rows) if row and predictions[at] and questions[at].choices]
    named = name_choices(
        [(str(predictions[at]), questions[at].choices) for at, _ in chosen],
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
    return tuple(_comparable(column, _cell(row, column)) for column in columns)


def _comparable(column: str, cell: str) -> str:
    return wording(cell).casefold() if column == "question" else as_id(cell)


def _match_by_key(rows: list[Row], questions: Sequence[Question], columns: Sequence[str]) -> list[Row | None]:
    """A question that is asked n times takes its n rows in order, or the one prediction that all agree on."""
    keys = [_question_key(each, columns) for each in questions]
    asked = Counter(keys)
    found: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if (key := _row_key(row, columns)) in asked:
            found[key].append(row)
    for key, same in found.items():
        if len(same) != asked[key]:
            if other := next((row for row in same if row["prediction"] != same[0]["prediction"]), None):
                raise other.error(f"a second, different prediction for {' and '.join(map(repr, key))}")
            same[:] = same[:1] * asked[key]
        same.reverse()
    return [found[key].pop() if key in found else None for key in keys]


def _match_by_order(table: Table, rows: list[Row], questions: Sequence[Question]) -> list[Row | None]:
    advice = "add the column question_id, or video_id and question"
    if len(rows) != len(questions):
        counts = f"{len(rows):,} predictions for {len(questions):,} questions"
        raise VqaPipeError(f"{redact(table.location)} has {counts}, so they cannot go by order; {advice}")
    shared = [column for column in ("video_id", "question") if column in table.columns]
    for row, question in zip(rows, questions, strict=True):
        if _row_key(row, shared) != _question_key(question, shared):
            raise row.error(f"its {shared[0]} is not that of the question in the same place; {advice}")
    return [*rows]

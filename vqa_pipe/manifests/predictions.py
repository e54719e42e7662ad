"""Files of predictions: tables, and Env-QA's official list of question ids and answers."""

import csv
import io
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.choices import name_choices, wording
from vqa_pipe.manifests.locations import as_id, is_url, redact, suffix
from vqa_pipe.manifests.questions import QUESTION_ID, Question
from vqa_pipe.manifests.roles import ROLES
from vqa_pipe.manifests.tables import JSON_SUFFIXES, Row, Table, read_table

Predicted = str | Mapping[str, str] | None  # a phrase, Env-QA's filled roles, or nothing

_EMPTY_ROLE = "NONE"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"'*[=+\-@]")  # a spreadsheet would run it, unless an apostrophe goes first


def read_predictions(
    location: str | os.PathLike[str], questions: Sequence[Question], among: Sequence[Question] = ()
) -> list[Predicted]:
    """The prediction for each question, or None where the file has none.

    If `questions` were picked from a larger table, `among`, the file may cover that whole table instead.
    """
    table = read_table(location, ["prediction|answer"], [QUESTION_ID, "video_id", "question"])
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
    predictions = [_prediction(row, each) if row else None for row, each in zip(rows, questions, strict=True)]

    chosen = [(at, row) for at, row in enumerate(rows) if row and predictions[at] and questions[at].choices]
    named = name_choices(
        [(str(predictions[at]), questions[at].choices) for at, _ in chosen],
        lambda which, cause: chosen[which][1].error(cause),
    )
    for (at, _), choice in zip(chosen, named, strict=True):
        predictions[at] = choice or predictions[at]
    return predictions


def check_destination(file: str, questions: Sequence[Question]) -> None:
    """Make sure, before any work, that `write_predictions` can write there."""
    suffixes = [".json"] if _is_official(questions) else [*_DELIMITERS, ".json", ".jsonl"]
    if is_url(file) or suffix(file) not in suffixes:
        raise UsageError(f"--save-predictions needs a local {' or '.join(suffixes)} file, not {redact(file)}")
    if Path(file).is_dir() or not os.access(Path(file).parent, os.W_OK):
        raise UsageError(f"cannot write {file}: it must be a file in a writable folder that exists")


def write_predictions(file: str, questions: Sequence[Question], predictions: Sequence[Predicted]) -> None:
    """Env-QA's official format for its questions, and otherwise a table. `read_predictions` reads both."""
    pairs = zip(questions, predictions, strict=True)
    records: list[dict[str, object]]
    if _is_official(questions):
        records = [
            {"question_id": question.question_id, "answer": _official(answer)}
            for question, answer in pairs
            if answer is not None
        ]
    else:
        has_ids = all(question.question_id for question in questions)
        records = [
            ({"question_id": question.question_id} if has_ids else {})
            | {"video_id": question.video_id, "question": question.text, "prediction": answer or ""}
            for question, answer in pairs
        ]
    try:
        Path(file).write_text(_as_text(records, suffix(file)), encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise VqaPipeError(f"cannot write {file}: {error.strerror}") from None


def _is_official(questions: Sequence[Question]) -> bool:
    return all(each.format == "envqa" and each.question_id for each in questions)


def _official(answer: str | Mapping[str, str]) -> str | dict[str, str]:
    return answer if isinstance(answer, str) else {role: answer.get(role, _EMPTY_ROLE) for role in ROLES}


def _as_text(records: list[dict[str, object]], kind: str) -> str:
    if kind not in _DELIMITERS:
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
        return "[\n" + ",\n".join(lines) + "\n]\n" if kind == ".json" else "\n".join(lines) + "\n"
    text = io.StringIO()
    # Quotes keep a cell whole in a spreadsheet that would split it at another delimiter.
    writer = csv.writer(text, delimiter=_DELIMITERS[kind], quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(records[0])
    for record in records:
        cells = (cell if isinstance(cell, str) else json.dumps(cell) for cell in record.values())
        writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return text.getvalue()


def _cell(row: Row, column: str) -> str:
    """The cell without the apostrophe that kept it from being a formula."""
    cell = row[column]
    guarded = (
        cell.startswith("'") and _FORMULA.match(cell) and suffix(row.table.location) not in JSON_SUFFIXES
    )
    return cell[1:] if guarded else cell


def _prediction(row: Row, question: Question) -> Predicted:
    text = wording(_cell(row, "prediction"))
    if question.format != "envqa":
        return text or None
    try:
        roles = json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        raise row.error(f"the roles {text[:60]!r} are not valid JSON") from None
    return text if roles is None else _filled_roles(row, roles)


def _filled_roles(row: Row, roles: dict[str, object] | list[object]) -> dict[str, str]:
    if isinstance(roles, list):
        if len(roles) != len(ROLES):
            raise row.error(f"a list of {len(roles)} roles; give these {len(ROLES)}: {', '.join(ROLES)}")
        roles = dict(zip(ROLES, roles, strict=True))
    for role, value in roles.items():
        if role not in ROLES:
            raise row.error(f"unknown role {role[:60]!r}; the roles are {', '.join(ROLES)}")
        if isinstance(value, list | dict):
            raise row.error(f"the role {role!r} must hold one value")
    return {role: str(value) for role, value in roles.items() if value not in (None, "", _EMPTY_ROLE)}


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

"""The questions of a QA table, or of a dataset as it was downloaded."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.datasets.recognition import question_files
from vqa_pipe.manifests.datasets.table import FIELDS
from vqa_pipe.manifests.locations import redact
from vqa_pipe.manifests.question import Question as Question
from vqa_pipe.manifests.tables import heading_key

MOST_WARNINGS = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QuestionSet:
    questions: list[Question]
    files: list[str]  # all that were read
    malformed: list[str]  # for each row that had to be mended: its file, its line and what was wrong


def read_questions(
    location: str | os.PathLike[str], format: str | None = None, *, need_answers: bool = True
) -> list[Question]:
    """The questions of a file, or of a dataset's folder, in their order.

    `format` is recognised unless it is given. Without `need_answers`, the answers may be absent.
    """
    return read_question_set(location, format, need_answers=need_answers).questions


def read_question_set(
    location: str | os.PathLike[str], format: str | None = None, *, need_answers: bool = True
) -> QuestionSet:
    """As `read_questions`, with what the reader has to say about the files."""
    found = QuestionSet([], [], [])
    for name, file in question_files(os.fspath(location), format, need_answers):
        questions = DATASETS[name].read(file)
        if not questions:
            raise VqaPipeError(f"{redact(file.location)} has no questions")
        found.questions.extend(questions)
        found.files.extend([file.location, *file.companions])
        found.malformed.extend(file.malformed)
    for fault in found.malformed[:MOST_WARNINGS]:
        log.warning("%s", fault)
    if more := len(found.malformed[MOST_WARNINGS:]):
        log.warning("%d more rows are malformed; `vqa-pipe stats --json` lists them all", more)
    return found


def column_of(questions: Sequence[Question], name: str) -> list[str]:
    """Each question's cell in a column of its table, whatever the case and spacing of `name`."""
    others = dict.fromkeys(column for each in questions for column in each.columns)
    for column in others:
        if heading_key(column) == heading_key(name):
            return [each.columns.get(column, "") for each in questions]
    filled = [key for key in FIELDS if any(getattr(each, key) is not None for each in questions)]
    for attribute in filled:
        if heading_key(name) in map(heading_key, FIELDS[attribute].split("|")):
            return ["" if (cell := getattr(each, attribute)) is None else str(cell) for each in questions]
    offered = [FIELDS[attribute].partition("|")[0] for attribute in filled]
    raise UsageError(f"the questions have no column {name!r}; they have {', '.join([*offered, *others])}")

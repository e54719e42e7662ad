"""The plain QA table: `video_id`, `question`, `answer` and whatever else the user keeps."""

import sys
from dataclasses import replace

from vqa_pipe.manifests.choices import choice_columns, choices_of, name_choices, wording
from vqa_pipe.manifests.datasets.contract import Dataset
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import NO_CELLS, Cells, Question, split_named
from vqa_pipe.manifests.tables import MissingColumnError, Row
from vqa_pipe.manifests.times import TIME_COLUMNS, span_of

QUESTION_ID = "question_id|qid"
FIELDS = {  # the spellings of each one's column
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
_COLUMNS = (*FIELDS.values(), "choices|options")


def read(file: QaFile) -> list[Question]:
    needed = ["video_id", "question", "answer"] if file.need_answers else ["video_id", "question"]
    try:
        table = file.table.having(needed, _COLUMNS)
    except MissingColumnError as error:
        if file.has("video_id"):
            raise
        raise MissingColumnError(f"{error}. If it is a dataset's own file, give its --format") from None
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
            split=split_of(row),
            type=row["type"] or None,
            choices=choices_of(row, columns),
            recording=row["recording"] or None,
            question_id=row["question_id"] or None,
            start=start,
            end=end,
            columns=Cells(others, tuple(sys.intern(row[name]) for name in others)) if others else NO_CELLS,
        )
        if question.choices and question.answer:
            chosen.append((len(questions), row.number))
        questions.append(question)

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


def split_of(row: Row) -> str | None:
    cell = row["split"]
    if cell and not split_named(cell):
        raise row.error(f"unknown split {cell!r}; write train, val or test, or leave it empty")
    return split_named(cell)


TABLE = Dataset(read, recognises=lambda _: True)

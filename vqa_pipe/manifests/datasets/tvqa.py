"""TVQA: five choices about a moment in a clip of a television show."""

import re

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import (
    Answered,
    Dataset,
    Submission,
    as_choice,
    by_name,
    choices_in,
    json_mapping,
    keyed_predictions,
    position_of,
    right_choice,
)
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Cells, Question
from vqa_pipe.manifests.tables import Row, Table

_CHOICES = ("a0", "a1", "a2", "a3", "a4")
_SPAN = re.compile(r"(\d+\.?\d*+) ?- ?(\d+\.?\d*+)")
_BY_ID = re.compile(r'\{\s*"\d+"\s*:')


def _read(file: QaFile) -> list[Question]:
    questions = []
    for row in file.rows(["vid_name", "q", "qid", *_CHOICES], "answer_idx", ["ts", "show_name"]):
        clip, choices = as_id(row.filled("vid_name")), choices_in(row, _CHOICES)
        start, end = _span(file, row)
        questions.append(
            Question(
                video_id=clip,
                text=wording(row.filled("q")),
                answer=right_choice(row, "answer_idx", choices),
                split=file.split,
                choices=choices,
                recording=clip.partition("_seg")[0],  # the episode
                question_id=row.filled("qid"),
                start=start,
                end=end,
                format="tvqa",
                columns=Cells(("show_name",), (row["show_name"],)),
            )
        )
    return questions


def _span(file: QaFile, row: Row) -> tuple[float | None, float | None]:
    match = _SPAN.fullmatch(row["ts"])
    if match and float(match[1]) < float(match[2]):
        return float(match[1]), float(match[2])
    if row["ts"]:
        file.report(row.error(f"the ts {row['ts'][:60]!r} is not a span of seconds; read as the whole clip"))
    return None, None


def _write(answered: Answered) -> str:
    return json_mapping(
        {each.question_id: position_of(answer, each) for each, answer in answered if answer is not None}
    )


def _read_submission(file: QaFile) -> Table | None:
    return (
        keyed_predictions(file, ["question_id"], file.document().items()) if _BY_ID.match(file.head) else None
    )


TVQA = Dataset(
    _read,
    lambda file: file.has_own("vid_name", "q"),
    files=r"tvqa_(train|val|test|test_public)\.jsonl",
    places=by_name,
    submission=Submission(".json", _write, _read_submission, as_choice),
    groups=("show_name",),
)

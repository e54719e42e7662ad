"""TGIF-QA: four tasks about GIFs, each with its own files."""

from functools import partial

from vqa_pipe.manifests.choices import Choices, wording
from vqa_pipe.manifests.datasets.contract import Dataset, by_name, choices_in, right_choice
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.tables import Row

_CHOICES = ("a1", "a2", "a3", "a4", "a5")  # and yet the answer counts from 0
_FRAME_TYPES = {"0": "object", "1": "number", "2": "colour", "3": "location"}


def _task_of(file: QaFile) -> str | None:
    if not file.has_own("gif_name", "question"):
        return None
    if not file.has("a1"):
        return "frameqa" if file.has("type|description") else "count"
    first_id = next(file.column("vid_id"), "") if file.has("vid_id") else ""
    return "transition" if "trans" in f"{first_id} {file.name}".lower() else "action"


def _read(file: QaFile, task: str) -> list[Question]:
    columns = _CHOICES if task in ("action", "transition") else ()
    questions = []
    # FrameQA's `description` is left out, as it gives the answer away.
    for row in file.rows(["gif_name", "question", *columns], "answer", ["vid_id", "type"]):
        choices = choices_in(row, columns)
        questions.append(
            Question(
                video_id=as_id(row.filled("gif_name")),
                text=wording(row.filled("question")),
                answer=_answer(row, task, choices),
                split=file.split,
                type=_FRAME_TYPES.get(row["type"], row["type"]) or None,
                choices=choices,
                question_id=row["vid_id"] or None,  # whatever its name says
                format=f"tgif-{task}",
            )
        )
    return questions


def _answer(row: Row, task: str, choices: Choices) -> str | None:
    if choices:
        return right_choice(row, "answer", choices)
    answer = wording(row["answer"])
    if task == "count" and answer:
        answer = answer.removesuffix(".0")
        if not answer.isdecimal():
            raise row.error(f"the answer {answer[:60]!r} is not a count")
    return answer or None


def task(name: str) -> Dataset:
    files = rf"(train|val|test)_{name}_question\.[ct]sv"
    return Dataset(partial(_read, task=name), lambda file: _task_of(file) == name, files, by_name)

"""NExT-QA and NExT-GQA: why, how and when, with five choices or an open answer."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import Choices, wording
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
from vqa_pipe.manifests.inputs import read_json
from vqa_pipe.manifests.locations import as_id, redact
from vqa_pipe.manifests.question import Cells, Question
from vqa_pipe.manifests.tables import Row, Table

VIDEO_MAP = "map_vid_vidorid.json"

_CHOICES = ("a0", "a1", "a2", "a3", "a4")
_GROUPS = {group[0].upper(): Cells(("group",), (group,)) for group in ("causal", "temporal", "descriptive")}
_TYPE = re.compile("[CTD][A-Z]")
_FILES = r"(train|val|test)\.csv"


def _recognises(file: QaFile, multiple_choice: bool) -> bool:
    if not file.has("question", "qid", "type") or file.has("a0") != multiple_choice:
        return False
    if file.has_own("video"):
        return multiple_choice or file.has("frame_count")
    is_gqa = file.has("video_id", "frame_count") and not file.has("split")
    return is_gqa and all(map(_TYPE.fullmatch, file.column("type")))


def _read(file: QaFile, format: str) -> list[Question]:
    columns = _CHOICES if format == "nextqa" else ()
    paths = _video_paths(file)
    questions = []
    for row in file.rows(["video|video_id", "question", "qid", "type", *columns], "answer"):
        video_id, kind, choices = (
            as_id(row.filled("video")),
            row.filled("type").upper(),
            choices_in(row, columns),
        )
        if not _TYPE.fullmatch(kind):
            raise row.error(f"unknown type {kind[:60]!r}; NExT-QA's are such as CW, TN and DO")
        questions.append(
            Question(
                video_id=video_id,
                text=wording(row.filled("question")),
                answer=_answer(row, choices),
                split=file.split,
                type="TN" if kind == "TP" else kind,  # the official report joins "before" and "after"
                choices=choices,
                question_id=row.filled("qid"),
                format=format,
                columns=_GROUPS[kind[0]],
                video_name=paths.get(video_id),
            )
        )
    return questions


def _answer(row: Row, choices: Choices) -> str | None:
    text = wording(row["answer"])
    # NExT-GQA, which renames the video's column, gives the right choice's text.
    is_text = not choices or (text in choices and "video_id" in row.table.columns)
    return (text or None) if is_text else right_choice(row, "answer", choices)


def _video_paths(file: QaFile) -> dict[str, str]:
    found = file.companion(VIDEO_MAP.__eq__)
    paths = read_json(found) if found else {}
    if not isinstance(paths, dict) or not all(isinstance(path, str) for path in paths.values()):
        raise VqaPipeError(f"{redact(found or '')} must map each video's id to its path")
    return paths


def _by_key(file: QaFile) -> dict[str, dict[str, Any]] | None:
    """Both official files map keys to objects, as no table does."""
    opening = "".join(file.head.split())
    if not opening.startswith("{") or not opening.partition(":")[2].startswith("{"):
        return None
    document = file.document()
    for key, value in document.items():
        if not isinstance(value, dict):
            raise VqaPipeError(f"{redact(file.location)}: the key {key[:60]!r} must hold an object")
    return document


def _write_choices(answered: Answered) -> str:
    return json_mapping(
        {
            f"{question.video_id}_{question.question_id}": {
                key: position_of(choice, question)
                for key, choice in (("prediction", answer), ("answer", question.answer))
                if choice is not None
            }
            for question, answer in answered
            if answer is not None
        }
    )


def _read_choices(file: QaFile) -> Table | None:
    if (document := _by_key(file)) is None:
        return None
    items = ([*key.rpartition("_")[::2], value.get("prediction")] for key, value in document.items())
    return keyed_predictions(file, ["video_id", "question_id"], items)


def _write_texts(answered: Answered) -> str:
    videos: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
    for question, answer in answered:
        videos[question.video_id][question.question_id] = answer or ""
    return json_mapping(videos)


def _read_texts(file: QaFile) -> Table | None:
    if (document := _by_key(file)) is None:
        return None
    items = ([video_id, *each] for video_id, answers in document.items() for each in answers.items())
    return keyed_predictions(file, ["video_id", "question_id"], items)


def _task(format: str, submission: Submission) -> Dataset:
    recognises = partial(_recognises, multiple_choice=format == "nextqa")
    return Dataset(partial(_read, format=format), recognises, _FILES, by_name, submission, ("group",))


MULTIPLE_CHOICE = _task("nextqa", Submission(".json", _write_choices, _read_choices, as_choice))
OPEN_ENDED = _task("nextqa-open", Submission(".json", _write_texts, _read_texts))

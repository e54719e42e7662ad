"""Env-QA: a plain table of questions, and answers that are sentences or roles."""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import replace

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets import table
from vqa_pipe.manifests.datasets.contract import Answered, Dataset, Submission, json_list
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.envqa import QUESTION_FILES, recording_of
from vqa_pipe.manifests.question import Predicted, Question
from vqa_pipe.manifests.roles import ROLES

_CLIP_ID = re.compile(r"FloorPlan\d+_[a-z]+_\d+(_.+)?")
_EMPTY_ROLE = "NONE"


def _recognises(file: QaFile) -> bool:
    return file.has("question_id", "video_id", "question", "question_type") and (
        file.name in QUESTION_FILES or all(map(_CLIP_ID.fullmatch, file.column("video_id")))
    )


def _read(file: QaFile) -> list[Question]:
    questions = table.read(file)
    # Env-QA scores its few empty answers like any other.
    blank = "" if any(each.answer for each in questions) else None
    return [
        replace(
            each,
            answer=each.answer or blank,
            split=each.split or file.split,
            recording=each.recording or sys.intern(recording_of(each.video_id)),
            format="envqa",
        )
        for each in questions
    ]


def _write(answered: Answered) -> str:
    return json_list(
        {"question_id": question.question_id, "answer": _official(answer)}
        for question, answer in answered
        if answer is not None
    )


def _official(answer: str | Mapping[str, str]) -> str | dict[str, str]:
    return answer if isinstance(answer, str) else {role: answer.get(role, _EMPTY_ROLE) for role in ROLES}


def _answer(cell: str, _: Question) -> Predicted:
    text = wording(cell)
    try:
        roles = json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        raise ValueError(f"the roles {text[:60]!r} are not valid JSON") from None
    return text if roles is None else _filled_roles(roles)


def _filled_roles(roles: dict[str, object] | list[object]) -> dict[str, str]:
    if isinstance(roles, list):
        if len(roles) != len(ROLES):
            raise ValueError(f"a list of {len(roles)} roles; give these {len(ROLES)}: {', '.join(ROLES)}")
        roles = dict(zip(ROLES, roles, strict=True))
    for role, value in roles.items():
        if role not in ROLES:
            raise ValueError(f"unknown role {role[:60]!r}; the roles are {', '.join(ROLES)}")
        if isinstance(value, list | dict):
            raise ValueError(f"the role {role!r} must hold one value")
    return {role: str(value) for role, value in roles.items() if value not in (None, "", _EMPTY_ROLE)}


ENVQA = Dataset(_read, _recognises, submission=Submission(".json", _write, lambda file: file.table, _answer))

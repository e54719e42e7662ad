"""KnowIT VQA and KnowIT-X: four choices, the subtitles, and the knowledge that the answer rests on."""

import html
import re
from typing import NamedTuple

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Dataset, Place, choices_in, right_choice
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Cells, Question

_CHOICES = ("answer1", "answer2", "answer3", "answer4")
_KEPT = ("reason", "subtitle", "kg_type")
_SCENE = re.compile(r"(.+)_scene\d+_(\d{1,9})_(\d{1,9})")
_BREAK = re.compile(r"</?br\s*+/?\s*+>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


class Scene(NamedTuple):
    """Frame n is on screen for the episode's nth second."""

    episode: str
    first_frame: int
    last_frame: int


def scene_named(name: str) -> Scene | None:
    """From an id such as `s01e01_scene004_0120_0141`."""
    parts = _SCENE.fullmatch(name)
    return Scene(parts[1], int(parts[2]), int(parts[3])) if parts else None


def _read(file: QaFile) -> list[Question]:
    questions = []
    for number, row in enumerate(
        file.rows(["scene", "question", *_CHOICES], "idxCorrect", ["QType", *_KEPT])
    ):
        name, choices = as_id(row.filled("scene")), choices_in(row, _CHOICES)
        scene = scene_named(name)
        questions.append(
            Question(
                video_id=name,
                text=wording(row.filled("question")),
                answer=right_choice(row, "idxCorrect", choices, first=1),
                split=file.split,
                type=row["QType"] or None,
                choices=choices,
                recording=scene.episode if scene else None,
                question_id=str(number),
                format="knowit",
                columns=Cells(_KEPT, (wording(row["reason"]), _spoken(row["subtitle"]), row["kg_type"])),
            )
        )
    return questions


def _spoken(subtitle: str) -> str:
    return wording(html.unescape(_TAG.sub("", _BREAK.sub(" ", subtitle).replace(" - ", " "))))


def _places(question: Question) -> list[Place]:
    """A clip of the scene, or else its seconds of the whole episode."""
    scene = scene_named(question.video_id)
    episode = (
        [Place(scene.episode, (max(scene.first_frame - 1.0, 0.0), float(scene.last_frame)))] if scene else []
    )
    return [Place(question.video_id), *episode]


KNOWIT = Dataset(
    _read,
    lambda file: file.has_own("scene", "question", *_CHOICES),
    files=r"knowit_(x_)?data_(train|val|test)\.[ct]sv",
    places=_places,
)

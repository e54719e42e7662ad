"""KnowIT VQA and KnowIT-X: four choices, the subtitles, and the knowledge that the answer rests on."""

import html
import re

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Dataset, Place, choices_in, right_choice
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Cells, Question

_CHOICES = ("answer1", "answer2", "answer3", "answer4")
_KEPT = ("reason", "subtitle", "kg_type")
_SCENE = re.compile(r"(.+)_scene\d+_(\d{1,9})_(\d{1,9})")  # the episode, the first frame and the last
_BREAK = re.compile(r"</?br\s*+/?\s*+>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


def _read(file: QaFile) -> list[Question]:
    questions = []
    for number, row in enumerate(
        file.rows(["scene", "question", *_CHOICES], "idxCorrect", ["QType", *_KEPT])
    ):
        scene, choices = as_id(row.filled("scene")), choices_in(row, _CHOICES)
        parts = _SCENE.fullmatch(scene)
        questions.append(
            Question(
                video_id=scene,
                text=wording(row.filled("question")),
                answer=right_choice(row, "idxCorrect", choices, first=1),
                split=file.split,
                type=row["QType"] or None,
                choices=choices,
                recording=parts[1] if parts else None,
                question_id=str(number),
                format="knowit",
                columns=Cells(_KEPT, (wording(row["reason"]), _spoken(row["subtitle"]), row["kg_type"])),
            )
        )
    return questions


def _spoken(subtitle: str) -> str:
    return wording(html.unescape(_TAG.sub("", _BREAK.sub(" ", subtitle).replace(" - ", " "))))


def _places(question: Question) -> list[Place]:
    """A clip of the scene, or else the whole episode, whose frame n is on screen for its nth second."""
    parts = _SCENE.fullmatch(question.video_id)
    episode = [Place(parts[1], (max(int(parts[2]) - 1.0, 0.0), float(parts[3])))] if parts else []
    return [Place(question.video_id), *episode]


KNOWIT = Dataset(
    _read,
    lambda file: file.has_own("scene", "question", *_CHOICES),
    files=r"knowit_(x_)?data_(train|val|test)\.[ct]sv",
    places=_places,
)

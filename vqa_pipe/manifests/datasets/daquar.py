"""DAQUAR: a question that names its image on one line, and its answer on the next."""

import re
from itertools import zip_longest

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Answered, Dataset, Submission, by_name
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.inputs import lines_of
from vqa_pipe.manifests.locations import suffix
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.table_formats import Grid
from vqa_pipe.manifests.tables import Table, table_of

_IMAGE = re.compile(r"(?: (?:in|on|of))?(?: (?:the|this))? (image\d+)\b")


def _recognises(file: QaFile) -> bool:
    first = wording(file.head.partition("\n")[0])
    return first.endswith("?") and bool(_IMAGE.search(first))


def _read(file: QaFile) -> list[Question]:
    lines = [(number, wording(line)) for number, line in enumerate(lines_of(file.text), 1) if line.strip()]
    questions: list[Question] = []
    for (number, text), (_, answer) in zip_longest(lines[::2], lines[1::2], fillvalue=(0, "")):
        image = _IMAGE.search(text)
        if not image:
            raise file.error(number, "expected a question that names its image, as in '... in the image12 ?'")
        if not answer or _IMAGE.search(answer):
            raise file.error(number, "the question has no answer on the next line")
        questions.append(
            Question(
                video_id=image[1],
                text=_IMAGE.sub("", text).rstrip(" ?"),  # the image's number would let a blind head cheat
                answer=answer,
                split=file.split,
                question_id=str(len(questions)),
                format="daquar",
            )
        )
    return questions


def _write(answered: Answered) -> str:
    return "".join(wording(str(answer or "")) + "\n" for _, answer in answered)


def _read_submission(file: QaFile) -> Table | None:
    if suffix(file.location) != ".txt":
        return None
    # The number fills an empty line's row, so that it keeps its place.
    rows = [(number, [str(number), line]) for number, line in enumerate(lines_of(file.text), 1)]
    return table_of(file.location, Grid(["line", "prediction"], rows))


DAQUAR = Dataset(
    _read,
    _recognises,
    files=r"qa\.\d+\.raw\.(reduced\.)?(train|test)\.txt",
    places=by_name,
    submission=Submission(".txt", _write, _read_submission),
)

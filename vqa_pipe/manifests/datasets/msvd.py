"""MSVD-QA and MSRVTT-QA, which share their files' form: the original JSON, or HQGA's CSV."""

import re
from functools import partial

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Dataset, Place, by_name
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.inputs import fault, lines_of, read_text
from vqa_pipe.manifests.locations import absolute, as_id
from vqa_pipe.manifests.question import Question

CLIP_NAMES = "youtube_mapping.txt"
MSVD_CLIPS = range(1, 1971)

_FILES = r"(train|val|test)(_qa\.json|\.csv)"
_KEYS = {"id", "video_id", "question", "answer"}
_NUMBER = re.compile(r"[0-9]{1,9}")
_NAMED = re.compile(r"msvd|msr[-_]?vtt")
_CUT = re.compile(r"_\d+_\d+$")  # a clip's name is its YouTube video's, and two times


def _format_of(file: QaFile) -> str | None:
    if file.has_own("video", "question", "qid") and not file.has("a0"):
        return "msrvtt" if file.has("type") else "msvd"
    if not file.head.startswith("[") or not file.has(*_KEYS):
        return None
    # These are a plain table's keys too, so with any others the name must also fit.
    if file.table.columns.keys() - {*_KEYS, "category_id"} and not re.fullmatch(_FILES, file.name):
        return None
    ids = set(file.column("video_id"))
    if not all(map(_NUMBER.fullmatch, ids)):
        return None
    if file.has("category_id") or not all(int(each) in MSVD_CLIPS for each in ids):
        return "msrvtt"
    named = _NAMED.findall(absolute(file.location).lower())
    return "msrvtt" if named and named[-1] != "msvd" else "msvd"


def _read(file: QaFile, format: str) -> list[Question]:
    names = _clip_names(file) if format == "msvd" else {}
    questions = []
    for row in file.rows(["video|video_id", "question", "qid|id"], "answer", ["type"]):
        video_id, text = as_id(row.filled("video")), wording(row.filled("question"))
        name = names.get(f"vid{video_id}")
        questions.append(
            Question(
                video_id=video_id,
                text=text,
                answer=wording(row["answer"]) or None,
                split=file.split,
                type=row["type"] or text.split()[0].lower(),  # papers report what, who, how, when and where
                recording=_CUT.sub("", name) if name else None,
                question_id=row.filled("qid"),
                format=format,
                video_name=name,
            )
        )
    return questions


def _clip_names(file: QaFile) -> dict[str, str]:
    """From `vid12` to the name of the downloaded clip."""
    found = file.companion(CLIP_NAMES.__eq__)
    if not found:
        return {}
    names = {}
    for number, line in enumerate(lines_of(read_text(found)), 1):
        if len(words := line.split()) == 2:
            names[words[1]] = words[0]
        elif words:
            raise fault(found, number, "expected a clip's name and its number, as in 'abc_5_15 vid1'")
    return names


def _dataset(format: str, prefix: str) -> Dataset:
    def places(question: Question) -> list[Place]:
        return [Place(prefix + question.video_id), *by_name(question)]

    return Dataset(partial(_read, format=format), lambda file: _format_of(file) == format, _FILES, places)


MSVD = _dataset("msvd", "vid")
MSRVTT = _dataset("msrvtt", "video")

"""ZJB-VQA: a line for each video, with five questions and three answers to each, and no header."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Answered, Dataset, Submission, by_name
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.table_formats import Grid
from vqa_pipe.manifests.tables import Table, headless_rows, table_of

QUESTIONS, ANSWERS = 5, 3
WITHHELD = "0"
FEWEST_WORDS = 5  # of a cell that is taken for a question although it does not begin like one

_GROUP = 1 + ANSWERS
_ID = re.compile(r'^"?ZJL\d+\b', re.MULTILINE)
_ASKING = re.compile(r"(?:what|where|which|who|why|when|how|is|are|was|were|does|did) \S+ \S", re.IGNORECASE)


def _recognises(file: QaFile) -> bool:
    cells = file.head.partition("\n")[0].split(",")
    has_shape = len(cells) == 1 + QUESTIONS * _GROUP and any(map(_ASKING.match, cells[1::_GROUP]))
    return bool(has_shape or _ID.search(file.head)) and not file.has("question|q")


def _read(file: QaFile) -> list[Question]:
    questions = []
    for line, (video_id, *cells) in headless_rows(file.location, file.text):
        if not video_id:
            raise file.error(line, "the video's id is empty")
        groups = _groups(file, line, [wording(cell) for cell in cells])
        withheld = all(answer == WITHHELD for _, *answers in groups for answer in answers)
        for number, (text, *answers) in enumerate(groups, 1):
            questions.append(
                Question(
                    video_id=as_id(video_id),
                    text=text,
                    answer=None if withheld else max(answers, key=answers.count),
                    answers=() if withheld else tuple(answers),
                    split=file.split,
                    question_id=f"{video_id}_{number}",
                    format="zjb",
                )
            )
    return questions


def _groups(file: QaFile, line: int, cells: list[str]) -> list[list[str]]:
    """Each question, followed by its answers."""
    size = QUESTIONS * _GROUP
    starts: Sequence[int] = range(0, size, _GROUP)
    cause = _shift_in(cells)
    if cause:
        starts = _question_cells(cells)
    elif "" in cells[:size]:
        cause = f"field {cells.index('') + 2} is empty"
    groups = [list(filter(None, cells[start:end])) for start, end in pairwise([*starts, len(cells)])]
    if len(groups) != QUESTIONS or starts[0] != 0 or min(map(len, groups)) < 2:
        raise file.error(
            line, f"{cause}; write the id, then {QUESTIONS} questions with {ANSWERS} answers each"
        )
    if cause:
        counts = ", ".join(str(len(group) - 1) for group in groups)
        file.report(file.error(line, f"{cause}; read as {QUESTIONS} questions with {counts} answers"))
    return groups


def _shift_in(cells: list[str]) -> str | None:
    """What shows that the cells are out of place. A lost comma and a stray one leave their number right."""
    size = QUESTIONS * _GROUP
    if len(cells) < size or any(cells[size:]):
        return f"{len(cells) + 1} fields instead of {size + 1}"
    in_place = cells[:size:_GROUP]
    if "" in in_place:
        return f"the columns are shifted, as question {in_place.index('') + 1} is empty"
    astray = [at for at, cell in enumerate(cells) if at % _GROUP and _ASKING.match(cell)]
    if astray and not all(map(_ASKING.match, in_place)):
        return f"the columns are shifted, as field {astray[0] + 2} holds a question in an answer's place"
    return None


def _question_cells(cells: list[str]) -> list[int]:
    """Those that begin like a question and, if they are too few, the longest of the others."""
    asking = [at for at, cell in enumerate(cells) if _ASKING.match(cell)]
    long = [at for at, cell in enumerate(cells) if at not in asking and len(cell.split()) >= FEWEST_WORDS]
    long.sort(key=lambda at: -len(cells[at]))
    return sorted(asking + long[: max(QUESTIONS - len(asking), 0)])


def _write(answered: Answered) -> str:
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for question, answer in answered:
        # The format has no quoting.
        lines[question.video_id] += [
            wording(str(each or "").replace(",", " ")) for each in (question.text, answer)
        ]
    return "".join(",".join([video_id, *cells]) + "\n" for video_id, cells in lines.items())


def _read_submission(file: QaFile) -> Table | None:
    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, (video_id, *cells) in headless_rows(file.location, file.text):
            size = 2 * QUESTIONS
            if len(cells) < size or any(cells[size:]):
                expected = f"the id, then {QUESTIONS} questions, each with its answer"
                raise file.error(line, f"{len(cells) + 1} fields instead of {size + 1}; write {expected}")
            yield from ((line, [video_id, *cells[at : at + 2]]) for at in range(0, size, 2))

    if not _ID.match(file.head) and file.has("prediction|answer"):
        return None
    return table_of(file.location, Grid(["video_id", "question", "prediction"], rows()))


ZJB = Dataset(
    _read,
    _recognises,
    files=r"(train|val|test)\.txt",
    places=by_name,
    submission=Submission(".txt", _write, _read_submission),
)

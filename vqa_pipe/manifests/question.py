"""The `Question` record, which every dataset's reader makes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

Predicted = str | Mapping[str, str] | None  # a phrase, Env-QA's filled roles, or nothing

_SPLITS = {
    spelling: split
    for split, spellings in {
        "train": "train training trn",
        "val": "val valid validate validation dev development",
        "test": "test testing tst",
    }.items()
    for spelling in spellings.split()
}
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|test)(?:id|idation|ing)?(?![a-z])")


@dataclass(frozen=True, slots=True, eq=False)
class Cells(Mapping[str, str]):
    """A row's other cells, without the cost of a dictionary for each row."""

    names: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> str:
        if name not in self.names:
            raise KeyError(name)
        return self.cells[self.names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


NO_CELLS = Cells()


@dataclass(frozen=True, slots=True)
class Question:
    """With `choices`, `answer` is the right one's text. Clips of one `recording` are held out together."""

    video_id: str
    text: str
    answer: str | None = None
    split: str | None = None  # train, val or test
    type: str | None = None
    choices: tuple[str, ...] = ()
    recording: str | None = None
    question_id: str | None = None
    start: float | None = None  # seconds within the video, if the question is about a part of it
    end: float | None = None
    format: str = "table"  # a key of `datasets.DATASETS`; it decides the metric
    columns: Mapping[str, str] = field(default_factory=lambda: NO_CELLS, compare=False)  # all the others
    answers: tuple[str, ...] = ()  # each person's, where several answered; `answer` is their commonest
    video_name: str | None = None  # what the download calls the video, where the dataset renames it

    @property
    def caption(self) -> str:
        """Its `caption` column, which `--set captions` fills, or else its `captions` column."""
        cells = {name.lower(): cell for name, cell in self.columns.items()}
        return cells.get("caption") or cells.get("captions", "")


def split_named(spelling: str) -> str | None:
    return _SPLITS.get(spelling.lower())


def split_in(name: str) -> str | None:
    """The one split that a name such as `Test_count_question.csv` or `val2014` mentions."""
    named = set(_SPLIT_WORD.findall(name.lower()))
    return named.pop() if len(named) == 1 else None

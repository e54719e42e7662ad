"""A file of questions or predictions, read once however many readers look at it, and the files around it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.inputs import fault, read_json, read_text
from vqa_pipe.manifests.listing import entries_of
from vqa_pipe.manifests.locations import (
    MEDIA_SUFFIXES,
    absolute,
    base_name,
    filesystem,
    is_url,
    is_web,
    parent,
    redact,
    suffix,
)
from vqa_pipe.manifests.question import split_in
from vqa_pipe.manifests.tables import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, Table, open_table

DEPTH = 3  # enough for `dataset/nextqa/val.csv`, and too little to list a dataset's folders of frames
HEAD_CHARACTERS = 8192

_LIKELY = ("video_id|video|scene|gif_name|vid_name", "question|q", "answer|answer_idx|idxCorrect")


@dataclass
class QaFile:
    location: str
    need_answers: bool = False
    root: str | None = None  # the dataset's folder, if the user named that
    likely: Sequence[str] = _LIKELY  # columns that tell a header from a title
    companions: list[str] = field(default_factory=list)  # the other files that its reader used
    malformed: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return base_name(self.location)

    @cached_property
    def split(self) -> str | None:
        return split_in(self.name)

    @cached_property
    def text(self) -> str:
        is_binary = suffix(self.location) in PARQUET_SUFFIXES | WORKBOOK_SUFFIXES
        return "" if is_binary else read_text(self.location)

    @cached_property
    def head(self) -> str:
        return self.text[:HEAD_CHARACTERS].lstrip()

    @cached_property
    def table(self) -> Table:
        return open_table(self.location, self.likely, self.text)

    def has(self, *columns: str) -> bool:
        return self.table.has(*columns)

    def has_own(self, *columns: str) -> bool:
        """Whether it has a dataset's columns, and is not a plain table that merely keeps them."""
        return self.has(*columns) and not self.has("video_id")

    def column(self, name: str) -> Iterator[str]:
        """A look at a column that leaves the rows of `table` to the reader."""
        return (row[name] for row in open_table(self.location, self.likely, self.text).having([name]))

    def rows(self, needed: Sequence[str], answer: str, optional: Sequence[str] = ()) -> Table:
        """A dataset's table. Its test file may withhold the `answer` column."""
        if self.need_answers and self.split != "test":
            return self.table.having([*needed, answer], optional)
        return self.table.having(needed, [answer, *optional])

    def document(self) -> Any:
        return read_json(self.location, self.text)

    def error(self, line: int, cause: str) -> VqaPipeError:
        return fault(self.location, line, cause)

    def report(self, error: VqaPipeError) -> None:
        """Note a row that is malformed but can still be read."""
        self.malformed.append(str(error))

    def companion(self, wanted: Callable[[str], bool], sibling: str = "") -> str | None:
        """The file with a wanted name: beside this one, else in the dataset's folder or a `sibling` one."""
        folder = parent(absolute(self.location))
        searches = [files_by_depth(folder, 1)]
        if self.root:
            searches.append(files_by_depth(self.root))
        if sibling and exists(other := f"{parent(folder)}/{sibling}"):
            searches.append(files_by_depth(other, 1))
        for files in (level for search in searches for level in search):
            found = [file for file in files if wanted(base_name(file).lower())]
            if len(found) > 1:
                both = " and ".join(map(redact, found[:2]))
                raise VqaPipeError(f"both {both} could go with {redact(self.location)}; move one away")
            if found:
                self.companions += found
                return found[0]
        return None


def files_by_depth(folder: str, depth: int = DEPTH) -> Iterator[list[str]]:
    """The files in the folder that are not media, then those one folder down, and so on."""
    folders = [] if is_web(folder) else [folder.rstrip("/")]
    for _ in range(depth):
        entries: dict[str, bool] = {}
        for each in folders:
            with suppress(UsageError):  # an unreadable folder need not be the dataset's
                entries |= {
                    f"{each}/{name}": is_folder for name, is_folder in entries_of(each or "/").items()
                }
        folders = [path for path, is_folder in entries.items() if is_folder]
        yield [
            path
            for path, is_folder in entries.items()
            if not is_folder and suffix(path) not in MEDIA_SUFFIXES
        ]


def file_beside(location: str, name: str) -> str | None:
    """The file of that name in a folder of question files, or in the folder of one."""
    folder = location.rstrip("/") if may_be_folder(location) else parent(absolute(location))
    return f"{folder}/{name}" if exists(f"{folder}/{name}") else None


def may_be_folder(location: str) -> bool:
    return not suffix(location) and "?" not in location if is_url(location) else Path(location).is_dir()


def exists(location: str) -> bool:
    if not is_url(location):
        return Path(location).exists()
    fs, path = filesystem(location)
    try:
        return fs.exists(path)
    except Exception:  # each file system raises its own kinds; reading the location will say why
        return False

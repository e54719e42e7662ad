"""The one reader for CSV, TSV, JSONL, JSON and Parquet tables, local or remote. Every cell is text."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests import table_formats as formats
from vqa_pipe.manifests.inputs import fault, read_text
from vqa_pipe.manifests.locations import redact, suffix

JSON_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
PARQUET_SUFFIXES = frozenset({".parquet", ".pq"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods", ".numbers"})
TABLE_SUFFIXES = JSON_SUFFIXES | PARQUET_SUFFIXES | WORKBOOK_SUFFIXES | {".csv", ".tsv", ".tab", ".psv"}

_WORD = re.compile(r"[^\W_]+")


class MissingColumnError(VqaPipeError):
    """A table lacks a column that its reader needs."""


@dataclass(slots=True)
class Row:
    """`row[column]` is the cell without surrounding space, or '' where there is no such cell."""

    table: "Table"
    number: int
    cells: list[str]

    def __getitem__(self, column: str) -> str:
        position = self.table.columns.get(column)
        return self.cells[position].strip() if position is not None and position < len(self.cells) else ""

    def filled(self, column: str) -> str:
        """The cell, which must not be empty."""
        if cell := self[column]:
            return cell
        raise self.error(f"the {column!r} cell is empty")

    def error(self, cause: str) -> VqaPipeError:
        return self.table.error(self.number, cause)


@dataclass(frozen=True)
class Table:
    """Its rows can be iterated once. Empty rows, and repeats of the header, are left out."""

    location: str
    columns: dict[str, int]  # name -> position
    _grid: formats.Grid

    def __iter__(self) -> Iterator[Row]:
        header = self._grid.header
        for number, cells in self._grid.rows:
            if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                cause = f"{len(cells)} cells under a header of {len(header)}"
                raise self.error(number, f"{cause}; put quotes around a cell that holds the delimiter")
            if cells != header and "".join(cells).strip():
                yield Row(self, number, cells)

    def has(self, *names: str) -> bool:
        keys = [heading_key(heading) for heading in self._grid.header]
        return all(_spelling_in(keys, name) for name in names)

    def having(self, needed: Sequence[str], optional: Sequence[str] = ()) -> "Table":
        """The same table, which must have the `needed` columns.

        A heading matches a name whatever its case, spacing and punctuation. A name may list spellings, best
        first, as in "prediction|answer"; rows know that column by the first. Other columns go by their
        headings in snake case.
        """
        shown, header = redact(self.location), self._grid.header
        keys = [heading_key(heading) for heading in header]
        columns = dict(self.columns)
        for name in (*needed, *optional):
            spellings = name.split("|")
            if key := _spelling_in(keys, name):
                if (count := keys.count(key)) > 1:
                    raise VqaPipeError(f"{shown} has {count} columns named {spellings[0]!r}; keep one")
                columns[spellings[0]] = keys.index(key)
            elif name in needed:
                wanted = " or ".join(map(repr, spellings))
                found = ", ".join(repr(redact(each.strip())[:60]) for each in header[:30] if each.strip())
                raise MissingColumnError(f"{shown} has no column {wanted}; its columns are {found}")
        return replace(self, columns=columns)

    def error(self, number: int, cause: str) -> VqaPipeError:
        return fault(self.location, number, cause, self._grid.unit)


def read_table(
    location: str | os.PathLike[str], needed: Sequence[str], optional: Sequence[str] = ()
) -> Table:
    """Open a table that has the `needed` columns, which are named as for `Table.having`."""
    return open_table(os.fspath(location), needed).having(needed, optional)


def open_table(location: str, likely: Sequence[str], text: str | None = None) -> Table:
    """A table whose header is the line with the most `likely` columns. `text` saves reading it again."""
    grid = _read_grid(location, likely, text)
    if len(grid.header) > formats.MAX_COLUMNS:
        raise VqaPipeError(f"{redact(location)} has more columns than the limit of {formats.MAX_COLUMNS:,}")
    if not "".join(grid.header).strip():
        raise VqaPipeError(f"{redact(location)} is empty")
    return table_of(location, grid)


def table_of(location: str, grid: formats.Grid) -> Table:
    columns = {"_".join(_WORD.findall(each.lower())): position for position, each in enumerate(grid.header)}
    return Table(location, columns, grid)


def headless_rows(location: str, text: str) -> Iterator[tuple[int, list[str]]]:
    """Each filled row of a delimited file that has no header, with its line and without its padding."""
    grid = formats.delimited_grid(location, text, lambda _: 0)
    for number, cells in chain([(grid.header_line, grid.header)], grid.rows):
        if "".join(cells).strip():
            yield number, [cell.strip() for cell in cells]


def _read_grid(location: str, likely: Sequence[str], text: str | None) -> formats.Grid:
    kind = suffix(location)
    if kind in WORKBOOK_SUFFIXES:
        raise VqaPipeError(f"{redact(location)} is a workbook; save its sheet as 'CSV UTF-8'")
    if kind in PARQUET_SUFFIXES:
        return formats.parquet_grid(location)
    text = read_text(location) if text is None else text
    if kind in JSON_SUFFIXES or re.match(r'[\s\[]*\{\s*"', text):
        return formats.json_grid(location, text)

    def likely_in(headings: list[str]) -> int:
        keys = [heading_key(heading) for heading in headings]
        return sum(_spelling_in(keys, name) is not None for name in likely)

    return formats.delimited_grid(location, text, likely_in)


def heading_key(heading: str) -> str:
    """What is left of a heading without its case, spacing and punctuation."""
    return "".join(_WORD.findall(heading.lower()))


def _spelling_in(keys: list[str], name: str) -> str | None:
    return next((key for key in map(heading_key, name.split("|")) if key in keys), None)

"""From a file to a grid of text cells, one function per format. `tables` gives the columns their names."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from vqa_pipe.extras import require
from vqa_pipe.manifests.inputs import fault, invalid_json, lines_of, opened
from vqa_pipe.manifests.locations import redact

MAX_CELL_CHARACTERS = 131_072  # the csv module's own limit, which is shared by the whole process
MAX_COLUMNS = 1_000
MAX_NESTING = 20
MAX_TITLE_LINES = 50

DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_SPACE = re.compile(r"\s*")
_SPACE_AFTER_LAST_QUOTE = re.compile(r'" ++$', re.MULTILINE)
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_LONG_CELL = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
_DEEP_CELL = f"a value is nested deeper than the limit of {MAX_NESTING} levels"


class Grid(NamedTuple):
    header: list[str]
    rows: Iterable[tuple[int, list[str]]]  # each with its number; a row may be shorter than the header
    unit: str = "line"  # what the numbers count
    header_line: int = 1


def delimited_grid(location: str, text: str, needed_in: Callable[[list[str]], int]) -> Grid:
    """The header is the first line that holds the most needed columns, which also tells the delimiter."""
    lines = lines_of(_SPACE_AFTER_LAST_QUOTE.sub('"', text))
    top = list(islice(lines, MAX_TITLE_LINES + 1))
    declared = _SEP_LINE.fullmatch(top[0]) if top else None

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        start, delimiter = candidate
        try:
            cells = next(csv.reader(top[start:], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return -1, 0, 0
        return needed_in(cells[:MAX_COLUMNS]), min(sum(map(bool, cells)), 2), -start

    # Ties go to the first delimiter, so that the cells of a one-column table are never split.
    delimiters = declared[1] if declared else _NO_DELIMITER + DELIMITERS
    candidates = [(start, each) for start in range(bool(declared), len(top)) for each in delimiters]
    if not candidates:
        return Grid([], [])
    start, delimiter = max(candidates, key=lambda each: (*merit(each), top[each[0]].count(each[1])))
    rows = _delimited_rows(location, chain(top[start:], lines), delimiter, start)
    return Grid(next(rows)[1], rows, header_line=start + 1)


def _delimited_rows(
    location: str, lines: Iterator[str], delimiter: str, lines_above: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = lines_above + 1
    try:
        for cells in reader:
            yield line, cells
            line = lines_above + reader.line_num + 1
    except csv.Error as error:
        quoting = 'a quote (") opens a cell but does not end it; quote the whole cell and double those inside'
        cause = f"{_LONG_CELL}, or {quoting}" if "limit" in str(error) else quoting
        raise fault(location, line, cause) from None


def json_grid(location: str, text: str) -> Grid:
    """One list of objects, or objects one after another as in JSONL."""
    records, unit = _json_values(location, text), "line"
    if text.lstrip().startswith("["):
        records, unit = enumerate(chain.from_iterable(_as_list(value) for _, value in records), 1), "item"
    header: dict[str, None] = {}
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise fault(location, number, 'expected an object such as {"column": "value"}', unit)
        if not record.keys() <= header.keys():
            header |= dict.fromkeys(record)
            if len(header) > MAX_COLUMNS:
                break
        rows.append((number, _cells(map(record.get, header), location, number, unit)))
    return Grid(list(header), rows, unit)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _json_values(location: str, text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get
    )
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise invalid_json(location, error) from None
        except RecursionError:
            raise fault(location, line, _DEEP_CELL) from None
        yield line, value


def parquet_grid(location: str) -> Grid:
    parquet = require("pyarrow.parquet", f"reading {redact(location)}")
    with opened(location) as file:
        table = parquet.ParquetFile(file).read()

    def rows() -> Iterator[tuple[int, list[str]]]:
        batches = (zip(*batch.to_pydict().values(), strict=True) for batch in table.to_batches(2**16))
        for number, values in enumerate(chain.from_iterable(batches), 1):
            yield number, _cells(values, location, number, "row")

    return Grid(table.column_names, rows(), "row")


def _cells(values: Iterable[Any], location: str, number: int, unit: str) -> list[str]:
    try:
        cells = [value if type(value) is str else _as_text(value) for value in values]
    except ValueError as error:
        raise fault(location, number, str(error), unit) from None
    if max(map(len, cells), default=0) > MAX_CELL_CHARACTERS:
        raise fault(location, number, _LONG_CELL, unit)
    return cells


def _as_text(value: Any) -> str:
    """A typed value as a CSV would hold it. Lists and objects are written as JSON."""
    plain = _plain(value, MAX_NESTING)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: Any, levels_left: int) -> Any:
    if levels_left < 0:
        raise ValueError(_DEEP_CELL)
    if isinstance(value, list | tuple):
        return [_plain(each, levels_left - 1) for each in value]
    if isinstance(value, dict):
        return {key: _plain(each, levels_left - 1) for key, each in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # as Python spells a file name
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or value != value else str(value)

"""The `start` and `end` columns of manifests and QA tables."""

import re
from math import isfinite

from vqa_pipe.manifests.tables import Row

TIME_COLUMNS = [
    "|".join(name + unit for name in names for unit in ("", "_time", "_s", "_sec", "_seconds", "_time_s"))
    for names in (("start",), ("end", "stop"))
]
_NO_TIME = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_SECONDS = re.compile(r"\+?((?:\d+[.,]?\d*+|[.,]\d+)(?:e[+-]?\d+)?) ?s?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def span_of(row: Row) -> tuple[float | None, float | None]:
    """The row's start and end in seconds, each None where it is left open."""
    start, end = seconds_in(row, "start"), seconds_in(row, "end")
    if end is not None and end <= (start or 0):
        raise row.error(f"the end, {row['end']}, is not after the start, {row['start'] or 0}")
    return start, end


def seconds_in(row: Row, column: str) -> float | None:
    cell = row[column].lower()
    if cell in _NO_TIME:
        return None
    if "," in cell and _THOUSANDS.fullmatch(cell):
        readings = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
        raise row.error(f"the {column} {cell!r} is ambiguous; write {readings}")
    if (match := _SECONDS.fullmatch(cell)) and isfinite(seconds := float(match[1].replace(",", "."))):
        return seconds
    if match := _CLOCK.fullmatch(cell):
        return round(int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", ".")), 9)
    raise row.error(f"the {column} {row[column][:60]!r} is not a time; write seconds (75.5) or 00:01:15.5")

"""Manifests: tables and plain lists that name clips. Whether their files exist is the decoder's question."""

import os
import re
from collections.abc import Iterator

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.inputs import fault, lines_of, read_text
from vqa_pipe.manifests.locations import (
    MEDIA_SUFFIXES,
    absolute,
    as_id,
    default_id,
    is_url,
    parent,
    redact,
    suffix,
)
from vqa_pipe.manifests.table_formats import DELIMITERS, MAX_CELL_CHARACTERS, Grid
from vqa_pipe.manifests.tables import (
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    TABLE_SUFFIXES,
    MissingColumnError,
    Table,
    read_table,
)
from vqa_pipe.manifests.times import TIME_COLUMNS, span_of

LIST_SUFFIXES = frozenset({".txt", ".list", ".lst"})
MANIFEST_SUFFIXES = TABLE_SUFFIXES | LIST_SUFFIXES

_OTHER_UNITS = re.compile(r"(start|end|stop)_?(time_?)?(ms|millis\w*|min|minutes|frames?)")
_TOTALS = frozenset({"total", "total:", "totals", "grand total", "sum"})  # a spreadsheet's last row


def read_manifest(location: str, image_fps: float | None) -> Iterator[tuple[Clip, bool]]:
    """Each clip, and whether the manifest chose its id."""
    folder = parent(location)
    for row in _open(location):
        path = _path(row.filled("path"), folder)
        if row["path"].lower() in _TOTALS and not os.path.lexists(path):
            continue
        start, end = span_of(row)
        start = start or 0.0
        is_folder = _is_frames(path, image_fps)
        if is_folder and image_fps is None:
            raise row.error(f"{path} is a folder; give --image-fps if it holds the frames of one video")
        video_id = as_id(row["video_id"]) or default_id(path, folder, is_folder=is_folder) + _span(start, end)
        yield Clip(video_id, path, start, end, image_fps if is_folder else None), bool(row["video_id"])


def _open(location: str) -> Table:
    try:
        table = read_table(location, ["path"], ["video_id", *TIME_COLUMNS])
    except MissingColumnError:
        if plain := _plain_list(location):
            return plain
        raise
    for column in table.columns:
        if _OTHER_UNITS.fullmatch(column) and not table.columns.keys() & {"start", "end"}:
            advice = "give 'start' and 'end' in seconds, or remove it to take whole videos"
            raise VqaPipeError(f"{redact(location)} has the column {column!r}; {advice}")
    return table


def _plain_list(location: str) -> Table | None:
    """The file as one column of paths, unless its first entry shows it to be a table of something else."""
    if suffix(location) in JSON_SUFFIXES | PARQUET_SUFFIXES:
        return None
    rows = []
    for number, line in enumerate(lines_of(read_text(location)), 1):
        if len(line) > MAX_CELL_CHARACTERS:
            raise fault(location, number, f"longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
        entry = line.strip()
        if len(entry) > 1 and entry[0] == entry[-1] and entry[0] in "\"'":
            entry = entry[1:-1]
        is_comment = entry.startswith("# ") or (entry.startswith("#") and not _is_media(entry))
        if entry and not is_comment:
            rows.append((number, [entry]))
    if rows:
        first = rows[0][1][0]
        plausible = (suffix(location) in LIST_SUFFIXES or _is_media(first)) and not {*DELIMITERS} & {*first}
        if not (plausible or is_url(first) or os.path.lexists(_path(first, parent(location)))):
            return None
    return Table(location, {"path": 0}, Grid(["path"], rows))


def _is_media(path: str) -> bool:
    return suffix(path) in MEDIA_SUFFIXES


def _path(cell: str, folder: str) -> str:
    path = absolute(cell, folder)
    if "\\" in cell and not is_url(cell) and not os.path.lexists(path):  # written on Windows
        return absolute(cell.replace("\\", "/"), folder)
    return path


def _is_frames(path: str, image_fps: float | None) -> bool:
    """Rows with a media suffix, and remote rows, are settled without a look at the file system."""
    if _is_media(path):
        return False
    return image_fps is not None if is_url(path) else os.path.isdir(path)  # noqa: PTH112


def _span(start: float, end: float | None) -> str:
    """What tells the clips of one recording apart, whatever their order in the manifest."""
    if not start and end is None:
        return ""
    return f"@{start:.15g}-{'end' if end is None else format(end, '.15g')}"

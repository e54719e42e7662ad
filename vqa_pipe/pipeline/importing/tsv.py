"""Bottom-up-attention TSV files: a line for each picture, with its arrays in base64."""

import base64
import codecs
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.locations import unreadable
from vqa_pipe.manifests.outputs import unguarded
from vqa_pipe.pipeline.importing.contract import Collection, Request
from vqa_pipe.pipeline.importing.pictures import Picture, collect, files_in

FILE_NAME = re.compile(r".*\.tsv(\.\d+)?", re.IGNORECASE)  # the original tool numbers a file for each GPU
MAX_LINE_BYTES = 64 * 1024**2

_LABELS = {"objects_id": "<i8", "objects_conf": "<f4", "attrs_id": "<i8", "attrs_conf": "<f4"}
# Files have no header as a rule, so the number of columns tells the original layout from LXMERT's.
_LAYOUTS = {
    6: ("image_id", "image_w", "image_h", "num_boxes", "boxes", "features"),
    10: ("image_id", "image_h", "image_w", *_LABELS, "num_boxes", "boxes", "features"),
}


@contextmanager
def open_features(request: Request) -> Iterator[Collection]:
    yield collect(request, (each for file in files_in(request.source, FILE_NAME) for each in _scan(file)))


def _scan(file: Path) -> Iterator[Picture]:
    columns: Sequence[str] = ()
    for number, offset, line in _lines(file):
        where, cells = f"{file}, line {number}", _cells(line)
        if not any(cells):
            continue
        if b"num_boxes" in map(bytes.lower, cells[:20]):
            columns = [cell.decode(errors="replace").lower().replace("img_", "image_") for cell in cells]
            if "image_id" not in columns:
                raise VqaPipeError(f"{where}: the header has no image_id")
            continue
        columns = columns or _LAYOUTS.get(len(cells), ())
        if len(cells) != len(columns):
            expected = len(columns) or " or ".join(map(str, _LAYOUTS))
            raise VqaPipeError(f"{where}: expected {expected} tab-separated columns, and found {len(cells)}")
        image_id = unguarded(cells[columns.index("image_id")].decode(errors="backslashreplace"))
        if not image_id:
            raise VqaPipeError(f"{where}: the image_id is empty")
        mark = hashlib.sha256(b"\t".join(cells)).hexdigest()[:16]
        yield Picture(image_id, str(file), where, mark, partial(_load, file, offset, len(line), columns))


def _lines(file: Path) -> Iterator[tuple[int, int, bytes]]:
    """Each line, with its number and its offset."""
    try:
        with file.open("rb") as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise VqaPipeError(f"{file}, line {number}: longer than {MAX_LINE_BYTES:,} bytes")
                yield number, stream.tell() - len(line), line
    except OSError as error:
        raise unreadable(str(file), error) from None


def _cells(line: bytes) -> list[bytes]:
    return [cell.strip().strip(b'"') for cell in line.removeprefix(codecs.BOM_UTF8).split(b"\t")]


def _load(file: Path, offset: int, length: int, columns: Sequence[str]) -> dict[str, Any]:
    with file.open("rb") as stream:
        stream.seek(offset)
        cells = dict(zip(columns, _cells(stream.read(length)), strict=True))
    count = _integer(cells, "num_boxes")
    fields: dict[str, Any] = {key: _integer(cells, key) for key in ("image_w", "image_h")}
    fields |= {
        key: _array(cells, key, dtype, count, 1)[:, 0] for key, dtype in _LABELS.items() if key in cells
    }
    fields["boxes"] = _array(cells, "boxes", "<f4", count, 4)
    fields["features"] = _array(cells, "features", "<f4", count, -1)
    return fields


def _integer(cells: dict[str, bytes], key: str) -> int:
    if not (match := re.fullmatch(rb"(\d{1,9})(\.0+)?", cells.get(key, b""))):
        raise ValueError(f"its {key} is not a whole number")
    return int(match[1])


def _array(cells: dict[str, bytes], key: str, dtype: str, count: int, width: int) -> np.ndarray:
    cell = cells.get(key, b"").removeprefix(b"'")  # as `export` guards base64 that starts with +
    if cell.startswith(b"b'"):  # the original tool writes this when it is run with Python 3
        cell = cell[2:-1]
    try:
        values = np.frombuffer(base64.b64decode(cell, validate=True), dtype)
        return values.reshape(count, width if count else abs(width))
    except ValueError:
        raise ValueError(f"its {key} are not base64 of {np.dtype(dtype)} values for {count} boxes") from None

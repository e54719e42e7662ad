"""Files that a command is asked to read, local or remote: as bytes, as text or as a JSON document."""

import gzip
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.locations import filesystem, is_url, redact, suffix, unreadable

MAX_BYTES = 2 * 1024**3

_LINE = re.compile(r".*\n|.+")
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # around a table copied from Markdown


def fault(location: str, number: int, cause: str, unit: str = "line") -> VqaPipeError:
    """The error for one line, row or item of a file."""
    return VqaPipeError(f"{redact(location)}, {unit} {number}: {redact(cause)}")


def read_text(location: str) -> str:
    """A UTF-8 file's text, with every line ending as a line feed. A `.gz` file is unpacked."""
    with opened(location) as file:
        data = gzip.GzipFile(fileobj=file).read(MAX_BYTES + 1) if suffix(location) == ".gz" else file.read()
    _check_size(location, len(data))
    advice = "this is not UTF-8 text; save the file as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise fault(location, error.object.count(b"\n", 0, error.start) + 1, advice) from None
    if "\0" in text:
        raise fault(location, text.count("\n", 0, text.index("\0")) + 1, advice)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _FENCE.sub("", text) if text.startswith("```") else text


def read_json(location: str, text: str | None = None) -> Any:
    """A document that is not a table, with its numbers as numbers."""
    try:
        return json.loads(read_text(location) if text is None else text)
    except json.JSONDecodeError as error:
        raise invalid_json(location, error) from None
    except (RecursionError, ValueError):
        raise VqaPipeError(f"{redact(location)} nests too deeply, or holds too long a number") from None


def invalid_json(location: str, error: json.JSONDecodeError) -> VqaPipeError:
    return fault(location, error.lineno, f"invalid JSON at column {error.colno}: {error.msg}")


def lines_of(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _check_size(location: str, size: int) -> None:
    if size > MAX_BYTES:
        raise VqaPipeError(f"{redact(location)} is over the limit of {MAX_BYTES:,} bytes; split the table")


@contextmanager
def opened(location: str) -> Iterator[IO[bytes]]:
    try:
        if is_url(location):
            fs, path = filesystem(location)
            size, opener = fs.size(path) or 0, fs.open
        else:
            path = location
            size, opener = Path(path).stat().st_size, open
        _check_size(location, size)
        with opener(path, "rb") as file:
            yield file
    except VqaPipeError:
        raise
    except Exception as error:  # each file system, and pyarrow, raises its own kinds
        raise unreadable(location, error) from None

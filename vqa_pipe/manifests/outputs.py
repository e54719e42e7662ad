"""Files that a command is asked to write."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.locations import is_url, redact, suffix

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")  # a spreadsheet may run it, unless an apostrophe goes first


def check_output(
    option: str, file: str, suffixes: Sequence[str], inputs: Iterable[str | os.PathLike[str] | None] = ()
) -> None:
    """Make sure, before any work, that the file can be written and is none of the inputs."""
    if is_url(file) or suffix(file) not in suffixes:
        raise UsageError(f"{option} needs a local {' or '.join(suffixes)} file, not {redact(file)}")
    if Path(file).is_dir() or not os.access(Path(file).parent, os.W_OK):
        raise UsageError(f"cannot write {file}: it must be a file in a writable folder that exists")
    refuse_overwriting(option, file, inputs)


def refuse_overwriting(option: str, file: str, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    if Path(file).resolve() in (Path(each).resolve() for each in inputs if each):
        raise UsageError(f"{option} would overwrite {file}, which is being read; name another file")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch file that becomes `path` in one step, so that no reader meets half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """The same, for a file that the user asked for: a failure is an error that names it."""
    try:
        with replacing(path) as scratch:
            yield scratch
    except OSError as error:
        raise VqaPipeError(f"cannot write {path}: {error.strerror or error}") from None


def guarded(cell: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

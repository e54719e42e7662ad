"""An export appears whole or not at all, and never takes the place of something else unasked."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vqa_pipe import __version__
from vqa_pipe.errors import UsageError, VqaPipeError

CONTENTS = "export.json"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def check_destination(path: Path, is_folder: bool, overwrite: bool) -> None:
    if not path.exists():
        return
    if not (path.is_dir() if is_folder else path.is_file()):
        raise UsageError(
            f"{path} exists, and is not a {'folder' if is_folder else 'file'}; choose another name"
        )
    if is_folder:
        if path == Path.cwd() or path.is_mount():
            raise UsageError(f"an export needs a folder of its own; name one such as {path / 'export'}")
        ours, has_files = _listed_files(path), False
        for file in _files_below(path):
            has_files = True
            if file not in ours:
                raise UsageError(f"{path} holds {file!r}, which no export wrote; name a new or empty folder")
        if not has_files:
            return
    if not overwrite:
        what = "holds an earlier export" if is_folder else "exists"
        raise UsageError(f"{path} {what}; replace it with --overwrite, or choose another name")


@contextmanager
def publishing(path: Path, is_folder: bool, overwrite: bool) -> Iterator[Path]:
    """Give a scratch file or folder beside `path`, and put it in that place once it is complete."""
    scratch, old = (
        path.with_name(f"{path.name[:40]}.{uuid.uuid4().hex[:8]}.{end}") for end in ("partial", "old")
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_folder:
            scratch.mkdir()
        try:
            yield scratch
            check_destination(path, is_folder, overwrite)  # again, as hours may have passed
            if is_folder and path.exists():
                path.rename(old)
            scratch.replace(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
            for left in (scratch, old):
                if is_folder:
                    shutil.rmtree(left, ignore_errors=True)
                else:
                    left.unlink(missing_ok=True)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else error
        raise VqaPipeError(f"cannot write {path}: {why}") from None


def write_contents(folder: Path, about: Mapping[str, Any]) -> None:
    """The list of files is how a later export knows that it may remove them."""
    contents = {"vqa-pipe": __version__, **about, "files": sorted(_files_below(folder))}
    with (folder / CONTENTS).open("x") as file:
        json.dump(contents, file, indent=1)


def _listed_files(folder: Path) -> set[str]:
    try:
        contents = json.loads((folder / CONTENTS).read_bytes())
        return {CONTENTS, *contents["files"]} if "vqa-pipe" in contents else set()
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _files_below(folder: Path | str, prefix: str = "") -> Iterator[str]:
    """A link counts as a file."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_below(entry.path, f"{prefix}{entry.name}/")
            elif entry.name not in _LITTER:
                yield prefix + entry.name

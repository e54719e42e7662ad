"""What is in a folder or matches a glob, on a disk or behind a URL, with strays left out."""

import glob
import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.locations import base_name, filesystem, is_stray, is_url, is_web, unreadable

_MAGIC = re.compile(r"[*?\[]")


def is_glob(location: str) -> bool:
    """Whether the location is a pattern. A file may be called `clip [1].mp4`, and then it is not."""
    if is_web(location) or not _MAGIC.search(location):
        return False
    if not is_url(location):
        return not os.path.lexists(location)
    with _remote(location) as (fs, path):
        return not fs.exists(path)


def is_folder(location: str) -> bool:
    """Raises a UsageError if there is nothing at the location."""
    if is_url(location):
        with _remote(location) as (fs, path):
            return bool(fs.info(path)["type"] == "directory")
    try:
        return S_ISDIR(Path(location).stat().st_mode)
    except OSError as error:
        raise unreadable(location, error) from None


def files_below(folder: str, skipped: Counter[str]) -> list[str]:
    """Every file at any depth, as a path relative to the folder, in sorted order."""
    if not is_url(folder):
        return sorted(name for name in _walk(folder, skipped) if not name.endswith("/"))
    with _remote(folder) as (fs, path):
        return sorted(_relative(fs.find(path), path))


def entries_of(folder: str) -> dict[str, bool]:
    """Whether each name directly in the folder is a folder, in sorted order."""
    if is_url(folder):
        with _remote(folder) as (fs, path):
            found = {
                base_name(each["name"]): each["type"] == "directory" for each in fs.ls(path, detail=True)
            }
    else:
        try:
            with os.scandir(folder) as scan:
                found = {each.name: each.is_dir() for each in scan}
        except OSError as error:
            raise unreadable(folder, error) from None
    return {name: found[name] for name in sorted(found) if not is_stray(name)}


def expand_glob(pattern: str) -> tuple[str, dict[str, bool]]:
    """The folder above the first wildcard, and whether each match, relative to it, is a folder."""
    root = _fixed_part(pattern)
    if is_url(pattern):
        with _remote(pattern) as (fs, path):
            found = fs.glob(path, detail=True)
        top = _fixed_part(path)
        matches = {name: found[f"{top}/{name}"]["type"] == "directory" for name in _relative(found, top)}
    else:
        found = _local_glob(glob.escape(root) + pattern[len(root) :])
        matches = {name: Path(f"{root}/{name}").is_dir() for name in _relative(found, root)}
    return root, dict(sorted(matches.items()))


def _fixed_part(pattern: str) -> str:
    """The folders before the first wildcard. The brackets of an existing `[2020] clips` are none."""
    for wildcard in _MAGIC.finditer(pattern):
        folder = pattern[: wildcard.start()] + pattern[wildcard.start() :].partition("/")[0]
        if not os.path.lexists(folder):
            break
    return folder.rpartition("/")[0]


def _local_glob(pattern: str) -> list[str]:
    """As `glob.glob`, but `**` goes by `_walk`, which a loop of links cannot trap."""
    head, recursive, tail = pattern.partition("/**/")
    if not recursive:
        return glob.glob(pattern)  # noqa: PTH207
    from fsspec.utils import glob_translate  # a third of the time of --help

    try:
        wanted = re.compile(glob_translate(f"**/{tail}"))
    except ValueError as error:
        raise unreadable(pattern, error) from None
    return [
        f"{folder}{name}".rstrip("/")
        for folder in glob.glob(f"{head}/")  # noqa: PTH207
        for name in _walk(folder, Counter())
        if wanted.fullmatch(name.rstrip("/"))
    ]


def _relative(paths: Iterable[str], root: str) -> Iterator[str]:
    top = root.rstrip("/") + "/"
    names = (path[len(top) :] for path in paths if path.startswith(top))
    return (
        name for name in names if name and not name.endswith("/") and not any(map(is_stray, name.split("/")))
    )


def _walk(root: str, skipped: Counter[str]) -> Iterator[str]:
    """Every file, and every folder with a final slash.

    Each folder is entered once. Links wait until last, so that a folder goes by its own name.
    """
    above = Path(root).resolve().parents
    seen = {_identity(folder) for folder in above}
    pending = deque([""])
    while pending:
        below = pending.pop()
        try:
            if (identity := _identity(f"{root}/{below}")) in seen:
                continue
            seen.add(identity)
            with os.scandir(f"{root}/{below}") as scan:
                entries = sorted(
                    (each for each in scan if not is_stray(each.name)), key=lambda each: each.name
                )
        except OSError:
            skipped["unreadable folders"] += 1
            continue
        if below:
            yield below
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{below}{entry.name}/")
            elif entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112
                pending.appendleft(f"{below}{entry.name}/")
            else:
                yield below + entry.name


def _identity(folder: str | Path) -> tuple[int, int]:
    status = Path(folder).stat()
    return status.st_dev, status.st_ino


@contextmanager
def _remote(url: str) -> Iterator[tuple[Any, str]]:
    try:
        yield filesystem(url)
    except UsageError:
        raise
    except Exception as error:  # each file system raises its own kinds
        raise unreadable(url, error) from None

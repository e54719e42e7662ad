"""The few file operations that a store needs, on a disk or behind an fsspec URL."""

import errno
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from vqa_pipe.errors import DamagedStoreError, UsageError, VqaPipeError
from vqa_pipe.manifests.locations import is_url, redact, require_driver

UNFINISHED_SUFFIX = ".partial"


class FileInfo(NamedTuple):
    size: int
    modified: float  # seconds since the epoch


class Folder(ABC):
    """Keys are relative, with forward slashes. What is absent reads as None or as empty."""

    def __init__(self, location: str) -> None:
        self.location = location

    def __str__(self) -> str:
        return redact(self.location)

    @abstractmethod
    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None: ...

    @abstractmethod
    def write(self, key: str, content: bytes) -> None:
        """Durably, and either whole or not at all."""

    @abstractmethod
    def create(self, key: str, content: bytes) -> None:
        """Like `write`, but an existing file stays as it is."""

    @abstractmethod
    def names(self, key: str = "") -> list[str]:
        """The files and folders directly in `key`."""

    @abstractmethod
    def files(self, key: str) -> dict[str, FileInfo]:
        """Every file below `key`, by its key relative to that."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """A file, or a folder and all that it holds."""

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each fsspec back end has exception classes of its own
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise VqaPipeError(
                    f"{self}: the disk is full. What was committed is safe; free some space and run again"
                ) from None
            is_bad_sector = action == "read" and getattr(error, "errno", None) == errno.EIO
            kind = DamagedStoreError if is_bad_sector and isinstance(self, LocalFolder) else VqaPipeError
            raise kind(f"{self}: cannot {action} the store: {redact(str(error))}") from None


def open_folder(location: str | os.PathLike[str]) -> Folder:
    location = os.fspath(location)
    if is_url(location) and not location.startswith("file://"):
        require_driver(location)
        return RemoteFolder(location.rstrip("/"))
    path = Path(location.removeprefix("file://")).expanduser().absolute()
    if os.path.isfile(path):  # noqa: PTH113  (pathlib raises where it may not look)
        raise UsageError(f"{path} is a file, and a store is a folder; name another with --store")
    return LocalFolder(str(path))


class LocalFolder(Folder):
    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None:
        absent = suppress(FileNotFoundError, NotADirectoryError)
        path = f"{self.location}/{key}"  # making a Path takes as long as a small read
        with self._trying("read"), absent, open(path, "rb") as file:  # noqa: PTH123
            file.seek(start)
            return file.read(-1 if stop is None else stop - start)
        return None

    def write(self, key: str, content: bytes) -> None:
        draft = f"{key}.{secrets.token_hex(4)}{UNFINISHED_SUFFIX}"
        self.create(draft, content)
        with self._trying("write to"):
            Path(self.location, draft).replace(Path(self.location, key))

    def create(self, key: str, content: bytes) -> None:
        path = Path(self.location, key)
        with self._trying("write to"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), path.open("xb") as file:
                try:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                except OSError:
                    path.unlink()
                    raise

    def names(self, key: str = "") -> list[str]:
        # A file is no store and is not empty, but one that strays into a store is harmless.
        with self._trying("list"), suppress(FileNotFoundError, *([NotADirectoryError] if key else [])):
            return [entry.name for entry in os.scandir(Path(self.location, key))]
        return []

    def files(self, key: str) -> dict[str, FileInfo]:
        top = str(Path(self.location, key))
        found = {}
        with self._trying("list"):
            for parent, _, names in os.walk(top):
                for path in (f"{parent}/{name}" for name in names):
                    with suppress(FileNotFoundError):
                        status = os.lstat(path)
                        found[path[len(top) + 1 :]] = FileInfo(status.st_size, status.st_mtime)
        return found

    def remove(self, key: str) -> None:
        path = Path(self.location, key)
        with self._trying("delete from"), suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


class RemoteFolder(Folder):
    def _locate(self, key: str) -> tuple[Any, str]:
        import fsspec

        # Other machines write here too, so listings are never cached.
        filesystem, root = fsspec.url_to_fs(self.location, use_listings_cache=False)
        return filesystem, f"{root}/{key}".rstrip("/")

    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None:
        with self._trying("read"), suppress(FileNotFoundError):
            filesystem, path = self._locate(key)
            return filesystem.cat_file(path, start=start or None, end=stop)
        return None

    def write(self, key: str, content: bytes) -> None:
        with self._trying("write to"):
            filesystem, path = self._locate(key)
            filesystem.pipe_file(path, content)

    def create(self, key: str, content: bytes) -> None:
        with self._trying("write to"):
            filesystem, path = self._locate(key)
            try:
                filesystem.pipe_file(path, content, mode="create")
            except OSError:  # servers have no one way to say that it exists
                if not filesystem.exists(path):
                    raise

    def names(self, key: str = "") -> list[str]:
        with self._trying("list"), suppress(FileNotFoundError):
            filesystem, path = self._locate(key)
            return [name.rstrip("/").rpartition("/")[2] for name in filesystem.ls(path, detail=False)]
        return []

    def files(self, key: str) -> dict[str, FileInfo]:
        with self._trying("list"):
            filesystem, path = self._locate(key)
            found = {}
            for name, info in filesystem.find(path, detail=True).items():
                modified = info.get("LastModified") or filesystem.modified(name)
                found[name[len(path) + 1 :]] = FileInfo(info["size"], modified.timestamp())
            return found

    def remove(self, key: str) -> None:
        with self._trying("delete from"):
            filesystem, path = self._locate(key)
            for name in filesystem.find(path):
                with suppress(FileNotFoundError):
                    filesystem.rm_file(name)

"""Whether a source has changed: a cheap stamp, and a fingerprint of its content."""

import hashlib
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from vqa_pipe.errors import UsageError, VideoError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import (
    base_name,
    filesystem,
    frame_files,
    is_url,
    is_web,
    redact,
    unreadable,
)

Progress = Callable[[], None]  # called often during long work, to show that it is not stuck

_CHUNK_BYTES = 1 << 20
_CACHED_DIGESTS = 256
_VERSION_KEYS = (
    "ETag",
    "etag",
    "md5Hash",
    "mtime",
    "LastModified",
    "last_modified",
    "Last-Modified",
    "created",
)

_digests: dict[tuple[str, str], str] = {}
_digests_lock = threading.Lock()


def unwatched() -> None:
    """The `Progress` of work that nobody times."""


def stamp(clip: Clip) -> str:
    """A mark that changes when the source does, and costs no read of its content."""
    with reading(clip.path):
        if clip.image_fps is None:
            size, version = _size_and_version(clip.path)
            return f"{size}:{version}"
        marks = _frame_marks(clip)
    return f"{sum(size for _, size, _ in marks)}:{_short_hash(repr(marks))}"


def fingerprint(clip: Clip) -> str:
    """32 hex digits that depend on the source's bytes and the clip's span, not on its path or age."""
    return clip_fingerprint(clip, content_digest(clip, stamp(clip)))


def clip_fingerprint(clip: Clip, digest: str) -> str:
    span = [None if value is None else float(value) for value in (clip.start, clip.end, clip.image_fps)]
    return _short_hash(f"{digest}:{span}")


def content_digest(clip: Clip, stamped: str, progress: Progress = unwatched) -> str:
    """The sha256 of the whole source, which must still carry the stamp `stamped`."""
    key = (clip.path, stamped)
    digest = _digests.get(key)
    if digest is None:
        digests = [read_through(file, progress) for file in files_of(clip)]
        digest = digests[0] if clip.image_fps is None else _short_hash("".join(digests))
        require_unchanged(clip, stamped)
        with _digests_lock:
            _digests[key] = digest
            if len(_digests) > _CACHED_DIGESTS:
                del _digests[next(iter(_digests))]
    return digest


def require_unchanged(clip: Clip, stamped: str) -> None:
    if stamp(clip) != stamped:
        raise VideoError("changed", f"{redact(clip.path)} changed while it was being read")


def files_of(clip: Clip) -> list[str]:
    """The source's one file, or its frames in order."""
    if clip.image_fps is None:
        return [clip.path]
    with reading(clip.path):
        files = frame_files(clip.path)
    if not files:
        raise VideoError("no video", f"{redact(clip.path)} holds no numbered frames")
    return files


def read_through(path: str, progress: Progress, copy: IO[bytes] | None = None) -> str:
    """The sha256 of one file, whose bytes also go to `copy`."""
    digest = hashlib.sha256()
    with reading(path), open_file(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
            if copy is not None:
                copy.write(chunk)
            progress()
    return digest.hexdigest()


def open_file(path: str) -> IO[bytes]:
    if not is_url(path):
        return Path(path).open("rb")
    remote, name = filesystem(path)
    # A web server need not honour ranges, so its files are streamed.
    return remote.open(name, "rb", block_size=0) if is_web(path) else remote.open(name, "rb")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Report what a file system raises as a `VideoError`. Remote ones have exceptions of their own."""
    try:
        yield
    except VideoError:
        raise
    except UsageError as error:
        raise VideoError("unreadable", str(error)) from None
    except Exception as error:
        # fsspec says "not found" for any failure of a web server, and chains the real one.
        hidden = is_web(path) and error.__cause__ and getattr(error.__cause__, "status", None) != 404
        if isinstance(error, FileNotFoundError) and not hidden:
            raise VideoError("missing", f"{redact(path)} does not exist") from None
        raise VideoError("unreadable", str(unreadable(path, error))) from None


def _frame_marks(clip: Clip) -> list[tuple[str, int, str]]:
    if not is_url(clip.path):
        return [(base_name(file), *_size_and_version(file)) for file in files_of(clip)]
    remote, name = filesystem(clip.path)
    remote.invalidate_cache(name)
    listed = {base_name(info["name"]): info for info in remote.ls(name, detail=True)}  # not a request a frame
    return [(frame, *_remote_mark(listed[frame])) for frame in map(base_name, files_of(clip))]


def _size_and_version(path: str) -> tuple[int, str]:
    if is_url(path):
        remote, name = filesystem(path)
        remote.invalidate_cache(name)
        info = remote.info(name)
        if info["type"] == "file":
            return _remote_mark(info)
    else:
        status = os.stat(path)  # noqa: PTH116 (a `Path` costs more than the call, a million times over)
        if stat.S_ISREG(status.st_mode):
            return status.st_size, str(status.st_mtime_ns)
    raise VideoError("unreadable", f"{redact(path)} is not a regular file")


def _remote_mark(info: dict[str, Any]) -> tuple[int, str]:
    version = next((info[key] for key in _VERSION_KEYS if info.get(key)), "")
    return info.get("size") or 0, str(version).strip('"')


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]

"""The folder of things that are slow to make and safe to delete: file hashes and converted models."""

import hashlib
import json
import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()


def entry(section: str, key: Any) -> Path:
    """Where the thing that the JSON value `key` describes is kept."""
    root = Path(os.environ.get("VQA_PIPE_CACHE") or user_cache() / "vqa-pipe").expanduser()
    return root / section / hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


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


def remembered(section: str, key: Any, compute: Callable[[], str]) -> str:
    """Return `compute()`, which runs once for each key if the cache is writable."""
    path = entry(section, key)
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = compute()
    try:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(value))
    except OSError as error:
        log.debug("Cannot write to the cache: %s", error)
    return value

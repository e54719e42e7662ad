"""The folder of things that are slow to make and safe to delete: file hashes and converted models."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vqa_pipe.manifests.outputs import replacing

log = logging.getLogger(__name__)


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()


def entry(section: str, key: Any) -> Path:
    """Where the thing that the JSON value `key` describes is kept."""
    root = Path(os.environ.get("VQA_PIPE_CACHE") or user_cache() / "vqa-pipe").expanduser()
    return root / section / hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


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

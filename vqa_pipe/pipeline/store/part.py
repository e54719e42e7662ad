"""A part is one stream's rows for many videos. Its record, written last, commits it."""

import hashlib
import json
import os
import re
import secrets
import socket
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vqa_pipe.pipeline.store.folder import FileInfo, Folder
from vqa_pipe.pipeline.store.nodes import METADATA, encode_node, read_node

NOTES = "notes"  # the stream without arrays: failures, moves, and which segmentation is the default
DERIVED_KINDS = ("events", "tubes")  # made from other streams, and named KIND-HASH
STREAM_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
PART_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}-\d{1,9}-[0-9a-f]{6}")


class Source(NamedTuple):
    """What a part says about one of its videos."""

    video_id: str
    fingerprint: str = ""  # empty in a failure that says nothing about the content
    path: str = ""
    stamp: str = ""
    duration: float = 0.0
    clock: str = "timestamps"
    basis: str = ""  # for events and tubes: the key of the part that holds the rows they came from
    cause: str = ""  # why the video failed
    detail: str = ""


@dataclass(frozen=True)
class Target:
    """Where a run writes one stream, and what every part of it will say."""

    stream: str
    generation: int  # one more than any that the run saw, so its rows supersede those whatever the clocks say
    recipe: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # how the recipe was asked for


@dataclass(eq=False)
class Part:
    """The half of a part's record that the index repeats."""

    stream: str
    name: str
    generation: int
    recipe: dict[str, Any]
    options: dict[str, Any]
    made_with: dict[str, Any]
    size: int  # bytes in its arrays' files
    videos: dict[str, list[Any]]  # `Source` by column; a column that holds only its default is left out

    @property
    def key(self) -> str:
        return f"{self.stream}/{self.name}"

    @property
    def ids(self) -> list[str]:
        return self.videos["video_id"]

    def value(self, column: str, position: int) -> Any:
        return self.videos[column][position] if column in self.videos else Source._field_defaults[column]

    def source(self, position: int) -> Source:
        return Source(**{column: values[position] for column, values in self.videos.items()})


def to_columns(sources: list[Source]) -> dict[str, list[Any]]:
    columns = {name: [source[at] for source in sources] for at, name in enumerate(Source._fields)}
    return {
        name: values
        for name, values in columns.items()
        if name == "video_id" or any(value != Source._field_defaults[name] for value in values)
    }


def write_record(folder: Folder, part: Part, arrays: dict[str, Any], files: dict[str, int]) -> None:
    """`arrays` holds each array's layout, and `files` each file's CRC-32."""
    record = {"part": vars(part), "arrays": arrays, "files": files}
    folder.write(f"{part.key}/{METADATA}", encode_node({**record, "crc32": _checksum(record)}))


def read_record(folder: Folder, key: str) -> dict[str, Any] | None:
    """None if the part is uncommitted, or its record is damaged or is another part's."""
    record = read_node(folder, f"{key}/{METADATA}")
    if not record or record.pop("crc32", None) != _checksum(record):
        return None
    return record if Part(**record["part"]).key == key else None


def _checksum(record: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(record, separators=(",", ":")).encode())


def seal_of(files: dict[str, FileInfo]) -> str:
    """Changes when a file of the part is removed or rewritten, and costs no more than a listing."""
    return digest(sorted(files.items()))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def differences(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> str:
    """How two recipes differ, for a message."""

    def flat(recipe: Mapping[str, Any]) -> dict[str, str]:
        steps = {**recipe, **recipe.get("preprocessing", {})}
        return {key: json.dumps(value) for key, value in steps.items() if key != "preprocessing"}

    old, new = flat(stored), flat(asked)
    keys = (
        ["model"]
        if old["model"] != new["model"]
        else [key for key in old | new if old.get(key) != new.get(key)]
    )
    return "; ".join(f"{key} is {old.get(key, 'unset'):.40}, not {new.get(key, 'unset'):.40}" for key in keys)


def unique_name() -> str:
    """Sorts by time, and tells whoever finds it unfinished which process was writing."""
    return f"{time.time_ns():016x}-{this_machine()}-{os.getpid()}-{secrets.token_hex(3)}"


@cache
def this_machine() -> str:
    """Equal for two processes only if they see the same process ids, which containers do not."""
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    linux = [boot.read_text(), namespace.stat().st_ino] if boot.exists() else []
    return digest([socket.gethostname(), *linux])[:8]

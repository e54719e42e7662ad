"""The zarr.json documents that make a folder a store: its root, its index and its streams."""

import json
import os
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.pipeline.store.folder import UNFINISHED_SUFFIX, Folder, open_folder

Location = str | os.PathLike[str]  # a path or a URL

FORMAT_VERSION = 1
DEFAULT_STORE = "features.zarr"
METADATA = "zarr.json"
INDEX = "index"

GROUP: dict[str, Any] = {"zarr_format": 3, "node_type": "group"}
# The index poses as an empty array, so that zarr does not take its files for children.
EMPTY_ARRAY: dict[str, Any] = {
    "zarr_format": 3,
    "node_type": "array",
    "shape": [0],
    "data_type": "uint8",
    "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1]}},
    "chunk_key_encoding": {"name": "default"},
    "fill_value": 0,
    "codecs": [{"name": "bytes"}],
}
# Either of these identifies a store, so that losing one file cannot disguise it.
_WITNESSES = {METADATA: GROUP, f"{INDEX}/{METADATA}": EMPTY_ARRAY}


def encode_node(content: dict[str, Any], node: dict[str, Any] = GROUP) -> bytes:
    return json.dumps({**node, "attributes": {"vqa_pipe": content}}, separators=(",", ":")).encode()


def read_node(folder: Folder, key: str, node: dict[str, Any] = GROUP) -> dict[str, Any] | None:
    """What `encode_node` was given, or None if the document is missing or is not such a node."""
    try:
        document = json.loads(folder.read(key) or b"")
        return dict(document["attributes"]["vqa_pipe"]) if node.items() <= document.items() else None
    except (ValueError, KeyError, TypeError):
        return None


def restore_node(folder: Folder, key: str, content: dict[str, Any], node: dict[str, Any] = GROUP) -> None:
    if read_node(folder, key, node) != content:
        folder.write(key, encode_node(content, node))


def restore_root(folder: Folder) -> None:
    for key, node in _WITNESSES.items():
        restore_node(folder, key, {"format": FORMAT_VERSION}, node)


def find_store(location: str | os.PathLike[str], *, may_be_new: bool = False) -> Folder:
    """The folder of a store that this release can read. Nothing is written."""
    folder = open_folder(location)
    names = folder.names()  # listed first: a job that starts beside this one writes its root before all else
    for key, node in _WITNESSES.items():
        version = (read_node(folder, key, node) or {}).get("format")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise VqaPipeError(
                f"{folder} has store format {version}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade vqa-pipe"
            )
        if version == FORMAT_VERSION:
            return folder
    if not all(name in (".DS_Store", "lost+found") or name.endswith(UNFINISHED_SUFFIX) for name in names):
        raise UsageError(f"{folder} is not a vqa-pipe store, and is not empty; name another with --store")
    if not may_be_new:
        raise UsageError(f"there is no store at {folder}; run `vqa-pipe extract`, or name one with --store")
    return folder

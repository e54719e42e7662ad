"""Bottom-up-attention NPZ files, one for each picture."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.manifests.locations import default_id
from vqa_pipe.pipeline.importing.contract import Collection, Request
from vqa_pipe.pipeline.importing.pickled import read_pickled_dict
from vqa_pipe.pipeline.importing.pictures import Picture, collect, files_in
from vqa_pipe.pipeline.store.part import digest

FILE_NAME = re.compile(r".*\.npz", re.IGNORECASE)
MAX_ARRAY_BYTES = 64 * 1024**2

_SPELLINGS = {
    "features": ("x", "features", "feat"),
    "boxes": ("bbox", "boxes"),
    "image_w": ("image_w", "img_w"),
    "image_h": ("image_h", "img_h"),
    **{key: (key,) for key in ("objects_id", "objects_conf", "attrs_id", "attrs_conf")},
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, MemoryError)


@contextmanager
def open_features(request: Request) -> Iterator[Collection]:
    folder = str(request.source)
    pictures = (
        Picture(default_id(str(file), folder), str(file), str(file), _mark(file), partial(_load, file))
        for file in files_in(request.source, FILE_NAME)
    )
    yield collect(request, pictures)


def _mark(file: Path) -> str:
    """An archive lists its members' checksums, so this reads almost nothing."""
    try:
        with zipfile.ZipFile(file) as archive:
            return digest([(each.filename, each.file_size, each.CRC) for each in archive.infolist()])
    except (OSError, ValueError, *_ZIP_ERRORS):
        return ""  # loading it will say why


def _load(file: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
            if any(each.file_size > MAX_ARRAY_BYTES for each in members.values()):
                raise ValueError(f"it holds an array of over {MAX_ARRAY_BYTES:,} bytes")
            found = read_pickled_dict(archive.read(members["info"])) if "info" in members else {}
            for name in members.keys() & {name for names in _SPELLINGS.values() for name in names}:
                with archive.open(members[name]) as stream:
                    found[name] = np.lib.format.read_array(stream, allow_pickle=False)
    except _ZIP_ERRORS as error:
        raise ValueError(f"it is not a sound NPZ file ({error})") from None
    return {key: found[name] for key, names in _SPELLINGS.items() for name in names[::-1] if name in found}

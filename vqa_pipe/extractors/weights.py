"""Find a model's files: in the user's folder, then in the publisher's cache, then by downloading."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors import cache
from vqa_pipe.manifests.outputs import replacing
from vqa_pipe.pretrained import PATIENCE_SECONDS, hub_client, in_folder, prepare_download
from vqa_pipe.pretrained import local_hub_file as local_hub_file

log = logging.getLogger(__name__)

TORCHVISION_URL = "https://download.pytorch.org/models/"


class _Watch(NamedTuple):
    files: dict[str, Path]
    download: bool


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


class MissingWeightsError(VqaPipeError):
    """A model's file is not on this machine and cannot be fetched."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        name, problem = self.name, self.problem
        return (
            f"The weights file {name} is missing: {problem}. Put it in a folder, as DIR/{name}, and pass "
            "--weights DIR (`vqa-pipe fetch DIR` fills one on a machine with a network), or use "
            "--preset light, whose models come from Hugging Face."
        )


@contextmanager
def watching(*, download: bool) -> Iterator[dict[str, Path]]:
    """Collect the files that models ask for meanwhile, each by its place in a folder of weights."""
    watch = _Watch({}, download)
    token = _watch.set(watch)
    try:
        yield watch.files
    finally:
        _watch.reset(token)


def sha256(path: Path) -> str:
    """The hash of a file, which is read again only when its size or times change."""
    status = path.stat()
    key = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cache.remembered("hashes", key, lambda: _read_sha256(path))


def user_file(name: str, weights_dir: str | None) -> Path:
    """The FILE of a `NAME:FILE` model. `weights_dir` stands in for its folder on another machine."""
    path = Path(name).expanduser()
    found = path if path.is_file() else in_folder(weights_dir, name, path.name)
    if found is None:
        raise MissingWeightsError(path.name, f"there is no file at {path.absolute()}")
    return _noted(path.name, found.absolute())


def hub_file(repository: str, name: str, weights_dir: str | None) -> Path:
    """A file of a Hugging Face repository. The network is used only when this machine lacks it."""
    place = f"{repository}/{name}"
    if found := local_hub_file(repository, name, weights_dir):
        return _noted(place, found)
    _require_leave(place)
    try:
        return _noted(place, Path(prepare_download(repository, name).hf_hub_download(repository, name)))
    except Exception as error:  # the types depend on the HTTP library that the client uses
        url = hub_client().hf_hub_url(repository, name)
        raise MissingWeightsError(place, _cannot_fetch(url, error)) from error


def torchvision_file(name: str, weights_dir: str | None) -> Path:
    """One of torchvision's checkpoints, kept in torch's hub cache as torchvision itself would."""
    torch_home = Path(os.environ.get("TORCH_HOME") or cache.user_cache() / "torch").expanduser()
    return published_file(TORCHVISION_URL + name, torch_home / "hub" / "checkpoints" / name, weights_dir)


def published_file(url: str, cached: Path, weights_dir: str | None) -> Path:
    """The file at `url`, which its publisher's library keeps at `cached`."""
    found = in_folder(weights_dir, cached.name) or cached
    if not found.is_file():
        _require_leave(cached.name)
        _download(url, cached)
    return _noted(cached.name, found)


def _download(url: str, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import build_opener

    try:
        with build_opener().open(url, timeout=PATIENCE_SECONDS) as reply, replacing(path) as scratch:
            log.info("Downloading %s", url)
            with scratch.open("wb") as file:
                shutil.copyfileobj(reply, file)
            if reply.length:
                raise OSError("the download stopped early")
            promised = re.search(r"-([0-9a-f]{8,})\.", path.name)  # torchvision's names carry their hash
            if promised and not _read_sha256(scratch).startswith(promised[1]):
                raise OSError("what arrived does not have the published hash")
    except (OSError, HTTPException) as error:
        raise MissingWeightsError(path.name, _cannot_fetch(url, error)) from error


def _cannot_fetch(url: str, error: Exception) -> str:
    reason = str(getattr(error, "reason", error)).strip().partition("\n")[0] or type(error).__name__
    return f"{url} cannot be fetched ({reason})"


def _noted(place: str, path: Path) -> Path:
    log.debug("Using %s", path)
    if watch := _watch.get():
        watch.files[place] = path
    return path


def _require_leave(place: str) -> None:
    if (watch := _watch.get()) and not watch.download:
        raise MissingWeightsError(place, "it has not been downloaded")


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

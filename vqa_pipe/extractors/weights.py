"""Find a model's files: in the user's folder, then in the publisher's cache, then by downloading."""

import hashlib
import logging
import os
import re
import shutil
from pathlib import Path

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors import cache
from vqa_pipe.manifests.outputs import replacing
from vqa_pipe.pretrained import hub_client

log = logging.getLogger(__name__)

TORCHVISION_URL = "https://download.pytorch.org/models/"
PATIENCE_SECONDS = 8  # for a silent server; a download that keeps moving may take any time


class MissingWeightsError(VqaPipeError):
    """A model's file is not on this machine and cannot be fetched."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)

    def __str__(self) -> str:
        name, problem = self.args
        return (
            f"The weights file {name} is missing: {problem}. Put it in a folder, as DIR/{name}, and pass "
            "--weights DIR, or use --preset light, whose models come from Hugging Face."
        )


def sha256(path: Path) -> str:
    """The hash of a file, which is read again only when its size or times change."""
    status = path.stat()
    key = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cache.remembered("hashes", key, lambda: _read_sha256(path))


def user_file(name: str, weights_dir: str | None) -> Path:
    """The FILE of a `NAME:FILE` model. `weights_dir` stands in for its folder on another machine."""
    path = Path(name).expanduser()
    found = path if path.is_file() else _in_folder(weights_dir, name, path.name)
    if found is None:
        raise MissingWeightsError(path.name, f"there is no file at {path.absolute()}")
    return found.absolute()


def local_hub_file(repository: str, name: str, weights_dir: str | None) -> Path | None:
    """A file of a Hugging Face repository, if this machine has it."""
    if found := _in_folder(weights_dir, f"{repository}/{name}", f"{repository.split('/')[-1]}/{name}"):
        return found
    # The client's own look-up imports an HTTP stack, which takes longer than the rest of a warm start.
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    try:
        commit = (folder / "refs" / "main").read_text().strip()
    except OSError:
        return None
    return _in_folder(folder / "snapshots" / commit, name)


def hub_file(repository: str, name: str, weights_dir: str | None) -> Path:
    """A file of a Hugging Face repository. The network is used only when this machine lacks it."""
    if found := local_hub_file(repository, name, weights_dir):
        return found
    from huggingface_hub.utils import disable_progress_bars

    hub = hub_client()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    url = hub.hf_hub_url(repository, name)
    try:
        # The download retries an unreachable server for a long time. This asks once.
        hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
        log.info("Downloading %s", url)
        return Path(hub.hf_hub_download(repository, name))
    except Exception as error:  # the types depend on the HTTP library that the client uses
        raise MissingWeightsError(f"{repository}/{name}", _cannot_fetch(url, error)) from error


def torchvision_file(name: str, weights_dir: str | None) -> Path:
    """One of torchvision's checkpoints, kept in torch's hub cache as torchvision itself would."""
    torch_home = Path(os.environ.get("TORCH_HOME") or cache.user_cache() / "torch").expanduser()
    return published_file(TORCHVISION_URL + name, torch_home / "hub" / "checkpoints" / name, weights_dir)


def published_file(url: str, cached: Path, weights_dir: str | None) -> Path:
    """The file at `url`, which its publisher's library keeps at `cached`."""
    if found := _in_folder(weights_dir, cached.name):
        return found
    if not cached.is_file():
        _download(url, cached)
    return cached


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


def _in_folder(folder: str | Path | None, *names: str) -> Path | None:
    if folder is None:
        return None
    paths = (Path(folder).expanduser() / name for name in names)
    return next((path.absolute() for path in paths if path.is_file()), None)


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

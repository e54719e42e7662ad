"""The hub's client, and `transformers` models, loaded from safetensors and without running their code."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extras import require

log = logging.getLogger(__name__)

WEIGHTS_VARIABLE = "VQA_PIPE_WEIGHTS"  # a folder in which every model is looked for first
LONGEST_TIMEOUT = 86_400  # seconds
PATIENCE_SECONDS = 8  # for a silent server; a download that keeps moving may take any time
WEIGHTS_FILE = "model.safetensors"
_OTHER_FILES = ("*.json", "*.txt", "*.model", "*.jinja")  # configurations, vocabularies and chat templates


def hub_client() -> ModuleType:
    """`huggingface_hub`, without telemetry and with a timeout that it can use."""
    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # An HF_HUB_ETAG_TIMEOUT of more than 24 days overflows in the HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    return huggingface_hub


def prepare_download(repository: str, name: str) -> ModuleType:
    """The hub's client, once the hub has said that it has the file.

    A download retries an unreachable server for a long time, while this asks once.
    """
    from huggingface_hub.utils import disable_progress_bars

    hub = hub_client()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    url = hub.hf_hub_url(repository, name)
    hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
    log.info("Downloading %s", url)
    return hub


def in_folder(weights_dir: str | Path | None, *names: str) -> Path | None:
    """The first of these files in `weights_dir`, or else in the folder that the environment names."""
    folders = filter(None, (weights_dir, os.environ.get(WEIGHTS_VARIABLE)))
    paths = (Path(folder).expanduser() / name for folder in folders for name in names)
    return next((path.absolute() for path in paths if path.is_file()), None)


def local_hub_file(repository: str, name: str, weights_dir: str | Path | None) -> Path | None:
    """A file of a Hugging Face repository, if this machine has it."""
    if found := in_folder(weights_dir, *_places(repository, name)):
        return found
    # The client's own look-up imports an HTTP stack, which takes longer than the rest of a warm start.
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    try:
        path = folder / "snapshots" / (folder / "refs" / "main").read_text().strip() / name
    except OSError:
        return None
    return path.absolute() if path.is_file() else None


def model_files(repository: str, weights_dir: str | Path | None) -> list[Path]:
    """What `load` needs of a Hugging Face model, downloaded unless it is in the folder of weights."""
    if found := in_folder(weights_dir, *_places(repository, WEIGHTS_FILE)):
        folder = found.parent
    else:
        hub, wanted = prepare_download(repository, WEIGHTS_FILE), [*_OTHER_FILES, WEIGHTS_FILE]
        folder = Path(hub.snapshot_download(repository, allow_patterns=wanted, ignore_patterns="*/*"))
    # The weights come last, so a folder that has them has the rest.
    return [path for pattern in (*_OTHER_FILES, WEIGHTS_FILE) for path in sorted(folder.glob(pattern))]


def _places(repository: str, name: str) -> tuple[str, str]:
    return f"{repository}/{name}", f"{repository.split('/')[-1]}/{name}"


def lasting_name(name: str) -> str:
    """A Hugging Face name as it is, and a folder as a path that is good from any working directory."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if folder.is_dir() else name


def load(name: str, model_class: str = "AutoModel", *helpers: str) -> tuple[Any, ...]:
    """The model in float32, its tokenizer, and an instance of each further `transformers` class."""
    transformers = require("transformers", f"loading {name}")
    import torch

    hub_client()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    name = lasting_name(name)
    if not Path(name).is_dir() and (found := in_folder(None, *_places(name, WEIGHTS_FILE))):
        name = str(found.parent)
    log.debug("Loading %s", name)

    def parts(local_files_only: bool) -> tuple[Any, ...]:
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": local_files_only}
        with torch.random.fork_rng(devices=[]):  # a layer that the file lacks starts the same every time
            torch.default_generator.manual_seed(0)
            model = getattr(transformers, model_class).from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, **safely
            )
        others = (getattr(transformers, each) for each in ("AutoTokenizer", *helpers))
        return model.eval(), *(each.from_pretrained(name, **safely) for each in others)

    with suppress(OSError):
        return parts(local_files_only=True)
    if not Path(name).is_dir():
        # Without this check, transformers asks a service on the hub to convert a model that has only pickles.
        prepare_download(name, WEIGHTS_FILE)
    return parts(local_files_only=False)


@contextmanager
def loading(role: str, name: str, kind: str) -> Iterator[None]:
    """Explain a failure to load, or first to run, the model that plays `role` and must be a `kind`."""
    try:
        yield
    except UsageError:  # a missing extra
        raise
    except Exception as error:  # the types depend on the model, and on the hub client's HTTP library
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise VqaPipeError(
            f"cannot load the {role} {name!r}: {reason} (it must be {kind} on Hugging Face or in a folder, "
            "with safetensors weights and no code of its own; for a machine without a network, see "
            "`vqa-pipe fetch --help`)"
        ) from error


def weights_digest(model: Any) -> str:
    """Of a model that is still on the CPU."""
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if not name.startswith("pooler."):  # a bare encoder's is unused, and often absent from the file
            digest.update(weights.detach().contiguous().numpy().data)
    return digest.hexdigest()

"""Models of the `transformers` library, loaded from safetensors and without running any code of theirs."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from vqa_pipe.errors import VqaPipeError

LONGEST_TIMEOUT = 86_400  # seconds


def hub_client() -> ModuleType:
    """`huggingface_hub`, without telemetry and with a timeout that it can use."""
    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # An HF_HUB_ETAG_TIMEOUT of more than 24 days overflows in the HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    return huggingface_hub


def lasting_name(name: str) -> str:
    """A Hugging Face name as it is, and a folder as a path that is good from any working directory."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if folder.is_dir() else name


def load(name: str, model_class: str = "AutoModel", *helpers: str) -> tuple[Any, ...]:
    """The model in float32, its tokenizer, and an instance of each further `transformers` class."""
    import torch
    import transformers

    hub = hub_client()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    name = lasting_name(name)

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
        url = hub.hf_hub_url(name, "model.safetensors")
        hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    return parts(local_files_only=False)


@contextmanager
def loading(role: str, name: str, kind: str) -> Iterator[None]:
    """Explain a failure to load, or first to run, the model that plays `role` and must be a `kind`."""
    try:
        yield
    except Exception as error:  # the types depend on the model, and on the hub client's HTTP library
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise VqaPipeError(
            f"cannot load the {role} {name!r}: {reason} (it must be {kind} on Hugging Face or in a folder, "
            "with safetensors weights and no code of its own)"
        ) from error


def weights_digest(model: Any) -> str:
    """Of a model that is still on the CPU."""
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if not name.startswith("pooler."):  # a bare encoder's is unused, and often absent from the file
            digest.update(weights.detach().contiguous().numpy().data)
    return digest.hexdigest()

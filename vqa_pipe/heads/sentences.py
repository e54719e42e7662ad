"""A frozen, pretrained sentence encoder."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vqa_pipe.errors import VqaPipeError

MOST_TOKENS = 128
TEXTS_PER_PASS = 64


class SentenceEncoder:
    """The mean of a `transformers` model's token states. `digest` identifies its weights."""

    def __init__(self, name: str, device: torch.device) -> None:
        folder = Path(name).expanduser()
        self.name = str(folder.absolute()) if folder.is_dir() else name  # good from any working directory
        self._vectors: dict[str, np.ndarray] = {}
        try:
            self._tokenizer, self._model = _load(self.name)
            self.digest = _digest(self._model)
            self._model.to(device).eval()
            self.width = self._embed(["What happened?"]).shape[1]
        except Exception as error:  # the types depend on the model, and on the hub client's HTTP library
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise VqaPipeError(
                f"cannot load the sentence encoder {name!r}: {reason} (it must be a text encoder on Hugging "
                "Face or in a folder, with safetensors weights and no code of its own)"
            ) from error

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(len(texts), width) float16. Each distinct text is encoded once."""
        new = sorted(set(texts).difference(self._vectors), key=lambda text: (len(text), text))
        for start in range(0, len(new), TEXTS_PER_PASS):
            some = new[start : start + TEXTS_PER_PASS]
            self._vectors.update(zip(some, self._embed(some), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float16).reshape(-1, self.width)

    @torch.no_grad()
    def _embed(self, texts: list[str]) -> np.ndarray:
        tokens = self._tokenizer(
            texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        total = (self._model(**tokens).last_hidden_state * tokens["attention_mask"].unsqueeze(2)).sum(dim=1)
        return torch.nn.functional.layer_norm(total, total.shape[1:]).half().cpu().numpy()


def _load(name: str) -> tuple[Any, Any]:
    import huggingface_hub
    import transformers

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(local_files_only: bool) -> tuple[Any, Any]:
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": local_files_only}
        with torch.random.fork_rng(devices=[]):  # a layer that the file lacks starts the same every time
            torch.default_generator.manual_seed(0)
            model = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, **safely
            )
        return transformers.AutoTokenizer.from_pretrained(name, **safely), model

    with suppress(OSError):
        return load(local_files_only=True)
    if not Path(name).is_dir():
        # Without this check, transformers asks a service on the hub to convert a model that has only pickles.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, "model.safetensors"))
    return load(local_files_only=False)


def _digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if not name.startswith("pooler."):  # unused, and often absent from the file
            digest.update(weights.detach().contiguous().numpy().data)
    return digest.hexdigest()

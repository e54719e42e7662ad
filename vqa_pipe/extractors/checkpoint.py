"""Read weights files without running anything in them, and load them strictly."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.pickles import load_arrays

State = dict[str, torch.Tensor]

_TORCH_LEGACY_MAGIC = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"


def read(path: Path) -> State:
    """The tensors of a safetensors file, a torch checkpoint or a pickle of NumPy arrays.

    Nested names are joined with dots. The wrappers that training scripts add are taken off.
    """
    try:
        content = _parse(path)
    except Exception as error:  # a damaged pickle can raise almost anything
        # torch's own message is a page of advice on turning the check off.
        reason = "it holds other objects" if "weights_only" in str(error) else error
        raise VqaPipeError(f"{path} is not a readable file of plain weights: {reason}") from error
    if not isinstance(content, Mapping):
        raise VqaPipeError(f"{path} holds a {type(content).__name__}, not named weights")
    for wrapper in ("model", "state_dict", "model_state_dict"):
        if isinstance(content.get(wrapper), Mapping):
            content = content[wrapper]
    return {name.removeprefix("module."): tensor for name, tensor in _flatten(content)}


def load(module: torch.nn.Module, state: State, path: Path) -> None:
    """Fill every weight of `module` from `state`, which was read from `path`."""
    with fitting(path):
        missing, unexpected = module.load_state_dict(state, strict=False)
        if missing:
            raise RuntimeError(f"it lacks {len(missing)} tensors, such as {missing[0]}")
        if unexpected:
            raise RuntimeError(f"it has {len(unexpected)} tensors too many, such as {unexpected[0]}")


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Turn torch's complaint about a state dict, which can fill pages, into one line."""
    try:
        yield
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise VqaPipeError(f"{path} does not fit this model: {reason}") from error


def _parse(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if _TORCH_LEGACY_MAGIC in file.peek(32)[:32] or zipfile.is_zipfile(path):
            return torch.load(file, map_location="cpu", weights_only=True)
        return load_arrays(file)


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            yield f"{prefix}{name}", torch.tensor(value)
        elif isinstance(value, torch.Tensor):
            yield f"{prefix}{name}", value

"""What an extractor hands to the runtime, and what it gets back. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Normalisation:
    """What is taken from each RGB channel, and what it is then divided by, on a scale of 0 to 1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


IMAGENET = Normalisation(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


@dataclass(frozen=True)
class Network:
    """A torch module from one tensor to one or several, described well enough to run without building it.

    With `pixels` set, callers give uint8 (B, ..., H, W, 3) and the module sees normalised floats
    (B, 3, ..., H, W). Otherwise callers give float32, and the module sees that.
    """

    name: str
    identity: Any  # JSON that changes whenever the module would: its weights' hash, a version of its code
    build: Callable[[], "torch.nn.Module"]
    shape: tuple[int, ...]  # of a typical input
    free_axes: tuple[int, ...] = ()  # those that vary; without axis 0, a batch may be run in slices
    pixels: Normalisation | None = None
    int8: bool = False  # it may run in 8-bit integers, where that is faster


class Engine(Protocol):
    """A network that is ready to run, from several threads at once. Outputs are float32."""

    def run(self, batch: np.ndarray) -> list[np.ndarray]: ...

    def run_tensor(self, batch: "torch.Tensor") -> list["torch.Tensor"]:
        """The same, for a network inside a torch model: outputs stay on the device, in its precision."""
        ...

"""Run a network in eager torch: the fp32 reference on any device, and half precision on CUDA."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import numpy as np
import torch
from torch import nn

from vqa_pipe.extractors.fusion import for_half_precision
from vqa_pipe.extractors.network import Network, Normalisation


class FromPixels(nn.Module):
    """uint8 (B, ..., 3) to normalised float32 (B, 3, ...), which is channels-last in memory."""

    def __init__(self, pixels: Normalisation) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(pixels.mean))
        self.std = nn.Buffer(255 * torch.tensor(pixels.std))

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        last = rgb.ndim - 1
        return ((rgb.float() - self.mean) / self.std).permute(0, last, *range(1, last))


def assemble(network: Network) -> nn.Module:
    """The module that every back end runs, normalisation included."""
    module = network.build()
    if network.pixels:
        module = nn.Sequential(FromPixels(network.pixels), module)
    return module.eval().requires_grad_(False)


def upload(batch: np.ndarray, device: str) -> torch.Tensor:
    tensor = torch.from_numpy(np.require(batch, requirements=["C", "W"]))
    if device.startswith("cuda"):
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def download(tensor: torch.Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()


class _ThreadCount:
    """torch's thread count outlives the thread that sets it, so the last call to leave puts it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self._original = torch.get_num_threads()

    @contextmanager
    def lowered_to(self, threads: int) -> Iterator[None]:
        with self._lock:
            self._calls += 1
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    torch.set_num_threads(self._original)


_thread_count = _ThreadCount()


@cache
def _stream(device: str, thread: int) -> torch.cuda.Stream:
    """A queue for each thread, so that one's copies and waits leave the GPU to the others."""
    return torch.cuda.Stream(device)


@contextmanager
def inference(device: str, threads: int) -> Iterator[None]:
    """Run torch without gradients, and on no more than the calling thread's share of the cores."""
    queue = (
        torch.cuda.stream(_stream(device, threading.get_ident()))
        if device.startswith("cuda")
        else nullcontext()
    )
    with _thread_count.lowered_to(threads), torch.inference_mode(), queue:
        yield


class TorchEngine:
    def __init__(self, network: Network, device: str, half: bool, threads: int) -> None:
        self.device, self.half, self.threads = device, half, threads
        self.module = assemble(network).to(device)
        if half:
            self.module = for_half_precision(self.module)
        if device.startswith("cuda"):
            torch.backends.cudnn.allow_tf32 = False  # or "fp32" would convolve with 10-bit fractions
            torch.cuda.synchronize(device)  # other streams will read the weights

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        with inference(self.device, self.threads):
            return [download(output) for output in self.run_tensor(upload(batch, self.device))]

    def run_tensor(self, batch: torch.Tensor) -> list[torch.Tensor]:
        precision = torch.autocast(batch.device.type, torch.float16) if self.half else nullcontext()
        with inference(self.device, self.threads), precision:
            outputs = self.module(batch)
        return [outputs] if torch.is_tensor(outputs) else list(outputs)

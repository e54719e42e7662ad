"""Where a head runs, and how its randomness is pinned there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.settings import check_device


def choose_device(name: str) -> torch.device:
    check_device(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise VqaPipeError(
            f"--device {name}: torch finds {torch.cuda.device_count()} CUDA devices; use --device cpu"
        )
    return device


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on CUDA devices that have it (Ampere and newer), float16 on older ones, else float32."""
    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Make torch repeatable inside the block, and leave the caller's generators and modes as they were."""
    on_cuda = device.type == "cuda"
    switch = on_cuda and not torch.are_deterministic_algorithms_enabled()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if on_cuda else []):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.manual_seed_all(seed)
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS varies without it
        if switch:
            torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            yield
        finally:
            if switch:
                torch.use_deterministic_algorithms(False)

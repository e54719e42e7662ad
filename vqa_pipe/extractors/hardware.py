"""What this process may run on. torch is asked only where there could be a GPU."""

import ctypes
import math
import os
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from vqa_pipe.errors import UsageError

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cores() -> int:
    """The cores that this process may use, counting its affinity and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no control group, or a quota of "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def pick_device(wanted: str) -> str:
    """Turn a `--device` value into a torch device that exists: cpu, cuda:N or mps."""
    if wanted == "auto":
        return "cuda:0" if _cuda_devices() else "mps" if _has_mps() else "cpu"
    if wanted == "cpu" or (wanted == "mps" and _has_mps()):
        return wanted
    if wanted == "mps":
        raise UsageError("--device mps: this machine has no Apple GPU that torch can use. Try --device cpu.")
    if match := re.fullmatch(r"cuda(?::(\d+))?", wanted):
        index, count = int(match[1] or 0), _cuda_devices()
        if index < count:
            return f"cuda:{index}"
        found = f"only CUDA devices 0 to {count - 1}" if count else "no CUDA device"
        raise UsageError(f"--device {wanted}: torch finds {found} on this machine. Try --device auto.")
    raise UsageError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {wanted!r}")


def _cuda_devices() -> int:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    with warnings.catch_warnings(action="ignore"):
        return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _has_mps() -> bool:
    if sys.platform != "darwin":
        return False
    import torch

    return torch.backends.mps.is_available()

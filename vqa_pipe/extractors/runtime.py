"""Decide where and in what precision networks run, and load them there."""

import logging
import math
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from typing import Any

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors.hardware import available_cores, pick_device
from vqa_pipe.extractors.network import Engine, Network

log = logging.getLogger(__name__)

MAX_CPU_SLOTS = 16  # one core a call wastes least, but every call in flight holds its own activations
GPU_SLOTS = 4  # some calls copy and post-process while the others compute
ROOMY_GPU_BYTES = 32 << 30  # the models' largest batches are meant for this much


class Runtime:
    """Runs every model: torch fp16 on CUDA, OpenVINO on a CPU, and torch fp32 elsewhere or on request.

    The caller keeps up to `slots` calls running at once, over all models. Each takes `threads_per_call`
    cores, so together they fill the cores that the process may use, or `threads` of them.
    """

    def __init__(self, device: str = "auto", precision: str = "auto", threads: int | None = None) -> None:
        if precision not in ("auto", "fp32"):
            raise UsageError(f"--precision must be auto or fp32, not {precision!r}")
        if threads is not None and threads < 1:
            raise UsageError(f"The number of threads must be at least 1, not {threads}")
        self.device = pick_device(device)
        self.on_gpu = self.device != "cpu"
        self._half = precision == "auto" and self.device.startswith("cuda")
        self._openvino = precision == "auto" and not self.on_gpu and find_spec("openvino") is not None
        self._unconverted: set[str] = set()

        cores = min(available_cores(), threads or available_cores())
        if self.on_gpu:
            self.slots = GPU_SLOTS if self.device.startswith("cuda") else 1  # MPS is not thread-safe
        else:
            self.slots = cores // math.ceil(cores / MAX_CPU_SLOTS)
        self.threads_per_call = max(1, cores // self.slots)

    @cached_property
    def precision(self) -> str:
        if self._openvino:
            from vqa_pipe.extractors.openvino_engine import best_precision

            return best_precision()
        return "fp16" if self._half else "fp32"

    @property
    def description(self) -> str:
        return f"{self.device}, {'OpenVINO' if self._openvino else 'torch'} {self.precision}"

    @property
    def made_with(self) -> dict[str, Any]:
        """JSON for the record: all that may move the last digits, and so is no part of a recipe."""
        engine = "openvino" if self._openvino else "torch"
        record: dict[str, Any] = {"device": self.device, "engine": engine, "precision": self.precision}
        if self._unconverted:
            record["in_torch_fp32"] = sorted(self._unconverted)
        return record | self._versions

    @cached_property
    def _versions(self) -> dict[str, str]:
        versions = {}
        for library in ("torch", "torchvision", "timm", "detectron2", "openvino"):
            with suppress(metadata.PackageNotFoundError):
                versions[library] = metadata.version(library)
        return versions

    def batch_size(self, on_cpu: int, on_gpu: int) -> int:
        """On CUDA, a model's largest batch shrinks with the memory that is free."""
        if not self.device.startswith("cuda"):
            return on_gpu if self.on_gpu else on_cpu
        import torch

        free_bytes, _ = torch.cuda.mem_get_info(self.device)
        return max(1, min(on_gpu, on_gpu * free_bytes // ROOMY_GPU_BYTES))

    def load(self, network: Network) -> Engine:
        if self._openvino:
            from vqa_pipe.extractors.openvino_engine import ConversionError, OpenVinoEngine

            try:
                return OpenVinoEngine(network, self.precision, self.slots, self.threads_per_call)
            except ConversionError as error:
                log.warning("OpenVINO cannot convert %s, so it runs in torch fp32: %s", network.name, error)
                self._unconverted.add(network.name)
        from vqa_pipe.extractors.torch_engine import TorchEngine

        return TorchEngine(network, self.device, self._half, self.threads_per_call)

"""Run a network in OpenVINO. It is converted from torch once; after that, torch is not imported."""

import logging
import tempfile
import threading
import warnings
import zipfile
from dataclasses import asdict
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

import numpy as np

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import cache
from vqa_pipe.extractors.network import Network
from vqa_pipe.extractors.openvino_graph import core, ov
from vqa_pipe.manifests.outputs import replacing

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

CONVERSION_VERSION = 3  # raise it when `_convert`, `_rewrite` or `assemble` would give another graph
KERNEL_CACHE_ENTRIES = 256  # each new picture shape adds kernels; the default keeps 5,000 of every type

_FILES = ("model.xml", "model.bin")
_converting = threading.Lock()
# OpenVINO's bindings fill C++ statics on first use. Two threads that meet there deadlock with the GIL.
_first_call = threading.Lock()


class ConversionError(Exception):
    """OpenVINO cannot run this network."""


def best_precision() -> str:
    return "bf16" if "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "fp32"


class OpenVinoEngine:
    """Serves `slots` calls at once, each on `threads` cores."""

    def __init__(self, network: Network, precision: str, slots: int, threads: int) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp32": "f32"}[precision],
            "NUM_STREAMS": str(slots),
            "INFERENCE_NUM_THREADS": str(slots * threads),
            "ENABLE_HYPER_THREADING": "YES",
            "ENABLE_CPU_PINNING": "NO",  # the cores are shared with other models and the decoders
            "CPU_RUNTIME_CACHE_CAPACITY": str(KERNEL_CACHE_ENTRIES),
        }
        model = _converted(network, precision)
        try:
            compiled = core().compile_model(model, "CPU", settings)
        except RuntimeError as error:
            raise ConversionError(_gist(error)) from error
        self._one_by_one = 0 not in network.free_axes
        self._has_run = False
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(slots):
            self._idle.put(compiled.create_infer_request())

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        if not self._has_run:
            with _first_call:
                if not self._has_run:
                    outputs = self._infer(batch)
                    self._has_run = True
                    return outputs
        return self._infer(batch)

    def _infer(self, batch: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(batch, len(batch)) if self._one_by_one else [batch]
        request = self._idle.get()
        try:
            results = [request.infer([piece]).to_tuple() for piece in pieces]
        finally:
            self._idle.put(request)
        return [np.concatenate(parts) if len(parts) > 1 else parts[0] for parts in zip(*results, strict=True)]

    def run_tensor(self, batch: "torch.Tensor") -> list["torch.Tensor"]:
        import torch

        return [torch.from_numpy(output) for output in self.run(batch.numpy())]


def _converted(network: Network, precision: str) -> ov.Model:
    """The cache entry is one zip file, so it is replaced atomically and checksummed as it is read."""
    pixels = network.pixels and asdict(network.pixels)
    key = [network.name, network.identity, network.shape, network.free_axes, pixels, network.int8, precision]
    path = cache.entry("openvino", [*key, CONVERSION_VERSION, ov.get_version()]).with_suffix(".zip")
    try:
        with zipfile.ZipFile(path) as archive:
            return core().read_model(*map(archive.read, _FILES))
    except (FileNotFoundError, NotADirectoryError):
        log.info("Converting %s for OpenVINO, which happens once", network.name)
    except Exception as error:  # damage can surface as almost any error of zipfile's or OpenVINO's
        log.warning("Converting %s again, as %s is damaged: %s", network.name, path, _gist(error))
    model = _convert(network)
    with _first_call:  # calibration runs the model
        _rewrite(model, network, precision)
    try:
        _save(model, path)
    except (OSError, RuntimeError) as error:
        log.warning("Cannot keep the converted model (set VQA_PIPE_CACHE): %s", _gist(error))
    return model


def _convert(network: Network) -> ov.Model:
    import torch
    from openvino.tools.ovc.logger import get_logger_state, restore_logger_state

    from vqa_pipe.extractors.torch_engine import assemble

    example = torch.zeros(network.shape, dtype=torch.uint8 if network.pixels else torch.float32)
    shape = [-1 if axis in network.free_axes else size for axis, size in enumerate(network.shape)]
    with _converting, warnings.catch_warnings(action="ignore"), torch.no_grad():
        module, logging_state = assemble(network), get_logger_state()
        try:
            traced = torch.jit.trace(module, example, check_trace=False)
            return ov.convert_model(traced, example_input=example, input=[ov.PartialShape(shape)])
        except Exception as error:  # tracing runs the model's own code
            raise ConversionError(_gist(error)) from error
        finally:
            restore_logger_state(logging_state)  # a failed conversion leaves the root logger muted


def _rewrite(model: ov.Model, network: Network, precision: str) -> None:
    from vqa_pipe.extractors.int8 import use_int8
    from vqa_pipe.extractors.winograd import use_winograd

    if network.int8 and not use_int8(model, network.shape):
        raise UsageError(f"{network.name} loses too much in 8-bit integers; leave out --fast")
    if precision == "fp32" and 0 not in network.free_axes:
        use_winograd(model)


def _save(model: ov.Model, path: Path) -> None:
    with replacing(path) as scratch, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        ov.save_model(model, Path(folder, _FILES[0]), compress_to_fp16=False)
        with zipfile.ZipFile(scratch, "w") as archive:
            for name in _FILES:
                archive.write(Path(folder, name), name)


def _gist(error: Exception) -> str:
    """One line of a message that may fill a page. OpenVINO starts its findings with dashes."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line[3:] for line in lines if line.startswith("-- ")), lines[-1])

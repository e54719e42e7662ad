import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from tests.checkpoints import i3d_checkpoint
from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import hardware
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.network import IMAGENET, Network
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.torch_engine import TorchEngine

needs_openvino = pytest.mark.skipif(find_spec("openvino") is None, reason="OpenVINO is not installed")
PICTURES = np.random.default_rng(0).integers(0, 256, (2, 9, 11, 3), dtype=np.uint8)


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """One entry for each time that `network` is built, starting from an empty cache."""
    monkeypatch.setenv("VQA_PIPE_CACHE", str(tmp_path / "cache"))
    return []


@pytest.fixture
def network(builds):
    def build():
        builds.append(1)
        torch.manual_seed(0)
        return torch.nn.Conv2d(3, 4, 3)

    return Network("tiny", "weights", build, (1, 8, 8, 3), free_axes=(1, 2), pixels=IMAGENET)


def output(network, precision="auto"):
    return Runtime("cpu", precision).load(network).run(PICTURES)[0]


@pytest.mark.parametrize(
    ("cores", "threads", "split"),
    [(1, None, (1, 1)), (8, None, (8, 1)), (8, 3, (3, 1)), (2, 9, (2, 1)), (96, None, (16, 6))],
)
def test_slots_fill_the_cores(cores, threads, split, monkeypatch):
    monkeypatch.setattr("vqa_pipe.extractors.runtime.available_cores", lambda: cores)
    runtime = Runtime("cpu", threads=threads)
    assert (runtime.slots, runtime.threads_per_call) == split


def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "CPU_QUOTA", tmp_path / "cpu.max")
    hardware.CPU_QUOTA.write_text("50000 100000\n")
    assert hardware.available_cores() == 1


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"device": "cuda:99"}, "--device cuda:99: torch finds"),
        ({"device": "gpu"}, "auto, cpu, cuda, cuda:N or mps"),
        ({"precision": "int8"}, "auto or fp32"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_impossible_settings_are_refused(settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        Runtime(**settings)


def test_without_openvino_the_cpu_runs_torch(monkeypatch):
    monkeypatch.setattr("vqa_pipe.extractors.runtime.find_spec", lambda _: None)
    assert Runtime("cpu").description == Runtime("cpu", "fp32").description == "cpu, torch fp32"


def test_half_precision_takes_bytes_and_gives_float32(network):
    """The code that CUDA runs, as far as a CPU can follow it."""
    (half,) = TorchEngine(network, "cpu", half=True, threads=1).run(PICTURES)
    assert half.dtype == np.float32
    np.testing.assert_allclose(half, output(network, "fp32"), atol=0.01)


def test_running_leaves_torchs_threads_as_they_were(network):
    """`demo` trains in the process that has just extracted."""
    before, engine = torch.get_num_threads(), Runtime("cpu", "fp32", threads=1).load(network)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(engine.run, [PICTURES] * 200))
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(torch.get_num_threads).result() == torch.get_num_threads() == before


@needs_openvino
def test_one_conversion_serves_every_shape_and_later_runs(network, builds):
    engine = Runtime("cpu").load(network)
    for width in range(3, 12):
        assert engine.run(PICTURES[:, :, :width])[0].shape == (2, 4, 7, width - 2)
    warm = output(network)
    assert len(builds) == 1
    output(replace(network, identity="other weights"))
    assert len(builds) == 2
    np.testing.assert_allclose(warm, output(network, "fp32"), atol=0.05)


@needs_openvino
@pytest.mark.parametrize("damage", ["empty", "cut", "one bit"])
def test_a_damaged_conversion_is_rebuilt(damage, network, builds, tmp_path):
    expected = output(network)
    (entry,) = (tmp_path / "cache" / "openvino").iterdir()
    content = bytearray(entry.read_bytes())
    content[content.index(b"model.bin") + 100] ^= 1
    entry.write_bytes({"empty": b"", "cut": content[:500], "one bit": content}[damage])
    for _ in range(2):
        np.testing.assert_allclose(output(network), expected, atol=1e-5)
    assert len(builds) == 2


@needs_openvino
def test_racing_conversions_leave_one_whole_entry(network, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(output, [network] * 3))
    assert len(list((tmp_path / "cache" / "openvino").iterdir())) == 1
    np.testing.assert_allclose(results, [output(network)] * 3, atol=1e-5)


@needs_openvino
def test_a_cache_that_cannot_be_written_only_warns(network, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, where a folder is wanted")
    assert output(network).shape == (2, 4, 7, 9)
    assert "VQA_PIPE_CACHE" in caplog.text


@needs_openvino
def test_a_model_that_cannot_be_converted_runs_in_torch(network, caplog):
    class Exotic(torch.nn.Module):
        def forward(self, x):
            return torch.special.bessel_j0(x)

    exotic, runtime = replace(network, build=Exotic), Runtime("cpu")
    with caplog.at_level(logging.WARNING):
        np.testing.assert_array_equal(runtime.load(exotic).run(PICTURES)[0], output(exotic, "fp32"))
    assert "runs in torch fp32" in caplog.text and "bessel" in caplog.text
    assert runtime.made_with["in_torch_fp32"] == ["tiny"]


START = """
import sys
import numpy as np
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments)
        raise OSError("no network")

sys.addaudithook(no_network)
for kind, name, shape in [
    ("frames", "resnet18", (224, 224)),
    ("regions", "facebook/detr-resnet-50", (64, 96)),
    ("motion", sys.argv[1], (16, 224, 224)),
]:
    resolve(Choice(kind, name, 4)).load(Runtime("cpu")).run(np.zeros((1, *shape, 3), np.uint8))
assert Runtime("cpu").made_with["torch"]
print([name for name in ("torch", "timm", "transformers", "openvino_telemetry") if sys.modules.get(name)])
"""


@needs_openvino
def test_starts_are_silent_send_nothing_and_once_warm_import_no_torch(tmp_path):
    resolve(Choice("frames", "resnet18.a1_in1k", 4))
    resolve(Choice("regions", "facebook/detr-resnet-50", 4))
    command = [sys.executable, "-c", START, f"i3d:{i3d_checkpoint()}"]
    environment = os.environ | {"VQA_PIPE_CACHE": str(tmp_path)}
    cold, warm = (subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2))
    assert (cold.stdout, cold.stderr) == ("['torch', 'timm']\n", "")
    assert (warm.stdout, warm.stderr) == ("[]\n", "")


RACE = """
import sys, threading
import numpy as np
from concurrent.futures import ThreadPoolExecutor
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime
model = resolve(Choice("frames", "resnet18.a1_in1k", 4)).load(Runtime("cpu"))
sys.setswitchinterval(1e-6)
together, batch = threading.Barrier(2), np.zeros((1, 224, 224, 3), np.uint8)
def run(_):
    together.wait()
    return model.run(batch)
list(ThreadPoolExecutor(2).map(run, range(2)))
"""


@needs_openvino
def test_first_calls_from_two_threads_do_not_deadlock():
    for _ in range(4):
        subprocess.run([sys.executable, "-c", RACE], check=True, timeout=120)

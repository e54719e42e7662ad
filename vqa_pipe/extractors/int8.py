"""A CNN's convolutions in 8-bit integers, in an OpenVINO graph.

Each channel of a map gets its own range, which is folded into the weights that read it. The ranges come from
generated pictures, so they are the same for every corpus. Sums between layers stay in floating point.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vqa_pipe.extractors.calibration import generated_input
from vqa_pipe.extractors.openvino_graph import convolutions, core, op, ov, weights_of

FLOAT_LAYERS = 5  # of a 2D network: in ResNet-50, these would make most of the error
CALIBRATION_PICTURES = 24  # or a quarter as many windows
TRIALS = 3
HEADROOM = 1.5  # real objects excite deep layers more than generated shapes do
LEAST_COSINE = 0.99


class Range(NamedTuple):
    """Of each channel of a map that is never negative."""

    top: np.ndarray
    mean: np.ndarray


def use_int8(model: ov.Model, shape: tuple[int, ...]) -> bool:
    """Rewrite a model that takes pictures of `shape`, in place. False if that spoils it."""
    trials = [generated_input(shape, CALIBRATION_PICTURES + seed) for seed in range(TRIALS)]
    expected = _first_outputs(model, trials)
    later = convolutions(model)[FLOAT_LAYERS if len(shape) == 4 else 0 :]
    chosen = [node for node in later if _is_rectified(node.input_value(0))]
    maps = list(dict.fromkeys(node.input_value(0) for node in chosen))
    ranges = dict(zip(maps, _ranges(model, maps, shape), strict=True))
    rounded = {
        each: op.fake_quantize(each, 0 * top, top, np.float32(0), np.float32(1), 256)
        for each, (top, _) in ranges.items()
    }
    for node in chosen:
        source = node.input_value(0)
        _round_weights(node, ranges[source])
        node.input(0).replace_source_output(rounded[source].output(0))
    model.validate_nodes_and_infer_types()
    found = _first_outputs(model, trials)
    return bool(found @ expected >= LEAST_COSINE * np.linalg.norm(found) * np.linalg.norm(expected))


def _is_rectified(maps: ov.Output) -> bool:
    kind = maps.node.get_type_name()
    if kind in ("MaxPool", "Concat"):
        return all(map(_is_rectified, maps.node.input_values()))
    return kind == "Relu"


def _ranges(model: ov.Model, maps: Sequence[ov.Output], shape: tuple[int, ...]) -> list[Range]:
    if not maps:
        return []
    cells = list(range(2, len(shape)))
    probes = [reduce(each, cells, True) for each in maps for reduce in (op.reduce_max, op.reduce_mean)]
    probe = core().compile_model(ov.Model(probes, model.get_parameters()), "CPU")
    count = CALIBRATION_PICTURES if len(shape) == 4 else CALIBRATION_PICTURES // 4
    seen = list(zip(*(probe(generated_input(shape, seed)).to_tuple() for seed in range(count)), strict=True))
    ranges = []
    for tops, means in zip(seen[::2], seen[1::2], strict=True):
        top = np.max(tops, axis=0)
        top = np.maximum(top, max(np.median(top), 1e-6))  # a channel that stayed silent may yet fire
        # Halfway to the widest channel's range shares the error between the map and the weights.
        ranges.append(Range((HEADROOM * np.sqrt(top * top.max())).astype(np.float32), np.mean(means, axis=0)))
    return ranges


def _round_weights(node: ov.Node, inputs: Range) -> None:
    """For inputs from 0 to 1. What rounding adds to the mean output is taken off again."""
    weights = weights_of(node) * inputs.top
    each_output = tuple(range(1, weights.ndim))
    step = np.maximum(abs(weights).max(each_output, keepdims=True), 1e-12) / 127
    levels = np.round(weights / step)
    restored = op.multiply(op.convert(op.constant(levels.astype(np.int8)), "f32"), step)
    node.input(1).replace_source_output(restored.output(0))

    lost = ((weights - levels * step) * (inputs.mean / inputs.top)).sum(each_output, keepdims=True)
    readers = node.output(0).get_target_inputs()
    corrected = op.add(node, lost.swapaxes(0, 1))
    for reader in readers:
        reader.replace_source_output(corrected.output(0))


def _first_outputs(model: ov.Model, inputs: Sequence[np.ndarray]) -> np.ndarray:
    compiled = core().compile_model(model, "CPU")
    return np.ravel([compiled(each)[0] for each in inputs])

"""Wide 3 x 3 convolutions as Winograd's F(4 x 4, 3 x 3), in an OpenVINO graph (Lavin and Gray, 2016).

In fp32 a direct convolution already runs at the processor's peak rate. This computes the same function with a
quarter of the multiplications, as three matrix products. It needs fp32: bf16 would lose too many digits.
"""

from typing import Any

import numpy as np

from vqa_pipe.extractors.openvino_graph import convolutions, op, ov, weights_of

TILE, PATCH = 4, 6  # the side of a tile of outputs, and of the inputs that it reads
FEWEST_CHANNELS = 128  # below this, the transforms cost what the product saves

_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], np.float32
)


def use_winograd(model: ov.Model) -> None:
    """Rewrite, in place, a model that takes one picture at a time."""
    for node in filter(_gains, convolutions(model)):
        node.output(0).replace(_convolve(node.input_value(0), weights_of(node)).output(0))
    model.validate_nodes_and_infer_types()


def _gains(node: ov.Node) -> bool:
    outputs, inputs, *kernel = weights_of(node).shape
    steps = (node.get_attributes()[name] for name in ("strides", "dilations", "pads_begin", "pads_end"))
    shape = node.get_input_partial_shape(0)
    return (
        kernel == [3, 3]
        and min(outputs, inputs) >= FEWEST_CHANNELS
        and all(each == [1, 1] for each in steps)
        and shape[0].compatible(ov.Dimension(1))  # padding a picture of any size hides its batch's
        and not (shape.is_static and shape[2].get_length() < 3 * TILE)  # too few tiles share the kernels
    )


def _convolve(maps: ov.Output, weights: np.ndarray) -> ov.Node:
    """(1, C, H, W) and (K, C, 3, 3) -> (1, K, H, W)"""
    outputs, inputs = weights.shape[:2]
    size = op.gather(op.shape_of(maps), [2, 3], 0)
    tiles = op.divide(op.add(size, TILE - 1), TILE)
    covered = op.multiply(tiles, TILE)

    padding = _joined([0], op.add(op.subtract(covered, size), 1), [0])
    padded = op.pad(op.transpose(maps, [0, 2, 3, 1]), [0, 1, 1, 0], padding, "constant")
    patches = op.gather(op.reshape(padded, [-1, inputs], False), _patch_cells(tiles), 0)  # (36, tiles, C)

    kernels = np.kron(_KERNEL, _KERNEL) @ weights.reshape(-1, 9).T
    kernels = kernels.astype(np.float32).reshape(PATCH**2, outputs, inputs)
    spectra = op.reshape(_transformed(_INPUT, patches), [PATCH**2, -1, inputs], False)
    results = _transformed(_OUTPUT, op.matmul(spectra, kernels, False, True))

    results = op.reshape(results, _joined([TILE, TILE], tiles, [outputs]), False)
    results = op.reshape(op.transpose(results, [2, 0, 3, 1, 4]), _joined([1], covered, [outputs]), False)
    return op.transpose(op.slice(results, [0, 0], size, [1, 1], [1, 2]), [0, 3, 1, 2])


def _patch_cells(tiles: ov.Node) -> ov.Node:
    """(36, tiles): where each tile's patch lies in the flattened, padded map."""
    down, across = (op.gather(tiles, axis, 0) for axis in (0, 1))
    width = op.add(op.multiply(across, TILE), PATCH - TILE)

    def cells(rows: Any, columns: Any, step: int, shape: list[int]) -> ov.Node:
        rows, columns = (op.range(0, count, 1, "i64") for count in (rows, columns))
        places = op.add(op.unsqueeze(op.multiply(rows, width), 1), columns)
        return op.reshape(op.multiply(places, step), shape, False)

    return op.add(cells(PATCH, PATCH, 1, [-1, 1]), cells(down, across, TILE, [1, -1]))


def _transformed(matrix: np.ndarray, patches: ov.Node) -> ov.Node:
    """Along both axes of every patch at once."""
    return op.matmul(np.kron(matrix, matrix), op.reshape(patches, [PATCH**2, -1], False), False, False)


def _joined(*pieces: Any) -> ov.Node:
    return op.concat([op.constant(each) if isinstance(each, list) else each for each in pieces], 0)

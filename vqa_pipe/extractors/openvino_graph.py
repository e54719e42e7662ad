"""OpenVINO, imported so that it sends nothing, and what the rewritings of its graphs share."""

import sys
from functools import cache

import numpy as np

# Importing OpenVINO reports a usage event, unless this package is missing: then it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
from openvino import opset13 as op  # noqa: E402

__all__ = ["convolutions", "core", "op", "ov", "weights_of"]


@cache
def core() -> ov.Core:
    return ov.Core()


def convolutions(model: ov.Model) -> list[ov.Node]:
    """Those with fixed weights and no groups, in order. Conversion has folded batch norms into them."""
    return [
        node
        for node in model.get_ordered_ops()
        if node.get_type_name() == "Convolution" and node.input_value(1).node.get_type_name() == "Constant"
    ]


def weights_of(convolution: ov.Node) -> np.ndarray:
    """(outputs, inputs, *kernel)"""
    return convolution.input_value(1).node.get_data()

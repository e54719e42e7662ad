"""Reads the dictionary that `numpy.savez(info={...})` pickles, without running anything that it names.

NumPy's own classes never see the pickle. Inert stand-ins record what it says, and arrays are then made
from their bytes.
"""

import io
import pickle
from typing import Any

import numpy as np


class _Recorded:
    arguments: tuple[Any, ...] = ()
    state: tuple[Any, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return type(name, (_Recorded,), {})
        raise pickle.UnpicklingError(f"it names {module[:60]}.{name[:60]}")


def read_pickled_dict(npy: bytes) -> dict[str, Any]:
    """The numbers and numeric arrays in a .npy file that holds one dictionary."""
    stream = io.BytesIO(npy)
    try:
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)
        (entries,) = _Unpickler(stream).load().state[-1]
        values = {key: _rebuilt(value) for key, value in entries.items()}
    except Exception as error:  # a malformed pickle can raise anything
        raise ValueError(f"its info is not a dictionary of plain numbers and arrays: {error}") from None
    return {key: value for key, value in values.items() if value is not None}


def _rebuilt(value: Any) -> Any:
    if isinstance(value, list):
        return value if all(isinstance(each, int | float) for each in value) else None
    if not isinstance(value, _Recorded):
        return value if isinstance(value, int | float) else None
    if type(value).__name__ == "scalar":
        (dtype, content), shape, is_fortran = value.arguments, (), False
    else:
        _, shape, dtype, is_fortran, content = value.state
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if code[0] not in "fiu":
        return None
    return np.frombuffer(content, byte_order + code).reshape(shape, order="F" if is_fortran else "C")

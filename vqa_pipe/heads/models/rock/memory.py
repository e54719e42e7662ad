"""What frozen models gave for recent inputs. The runs of one `compare` ask them the same things."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

MOST_BYTES = 2**29
BYTES_PER_ENTRY = 300  # besides its values


class Memory:
    def __init__(self) -> None:
        self._arrays: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._bytes = 0

    def recall(self, inputs: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """`inputs` is JSON that decides the result, the digest of the model's weights included."""
        key = hashlib.sha256(json.dumps(inputs).encode()).digest()
        if key in self._arrays:
            self._arrays.move_to_end(key)
            return self._arrays[key]
        array = self._arrays[key] = compute()
        self._bytes += array.nbytes + BYTES_PER_ENTRY
        while self._bytes > MOST_BYTES:
            self._bytes -= self._arrays.popitem(last=False)[1].nbytes + BYTES_PER_ENTRY
        return array


MEMORY = Memory()

"""Read a pickle of NumPy arrays and plain containers, without running anything else that it names."""

import pickle
from typing import IO, Any

ALLOWED = frozenset(
    {
        "_codecs.encode",
        "collections.OrderedDict",
        "numpy.dtype",
        "numpy.ndarray",
        "numpy._core.multiarray._reconstruct",
        "numpy._core.multiarray.scalar",
        "numpy._core.numeric._frombuffer",
    }
)


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # as NumPy 1 spelt it
        if f"{module}.{name}" not in ALLOWED:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return super().find_class(module, name)


def load_arrays(file: IO[bytes]) -> Any:
    """Python 2's pickles are read too. A damaged one can raise almost anything."""
    return _ArrayUnpickler(file, encoding="latin1").load()

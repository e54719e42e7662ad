"""The libraries that a plain install leaves out."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from vqa_pipe.errors import UsageError

# Each extra of setup.cfg, and its library, which has one name for pip and for `import`.
EXTRAS = {
    "cluster": "distributed",
    "text": "transformers",
    "s3": "s3fs",
    "parquet": "pyarrow",
    "hdf5": "h5py",
    "pandas": "pandas",
    "xarray": "xarray",
}


def require(module: str, purpose: str) -> ModuleType:
    """Import an extra's library, or a module of it. `purpose` starts the error: "reading qa.parquet"."""
    library = module.partition(".")[0]
    try:
        import_module(library)
        return import_module(module)
    except ImportError as error:
        extra = next(extra for extra, name in EXTRAS.items() if name == library)
        is_absent = (error.name or "").partition(".")[0] == library and isinstance(error, ModuleNotFoundError)
        state = "" if is_absent else f", which fails to load ({error})"
        raise UsageError(
            f"{purpose} needs {library}{state}: pip install {library} (vqa-pipe's `{extra}` extra)"
        ) from None


def missing_extras() -> dict[str, str]:
    """The library of each extra that is not installed. Nothing is imported."""
    return {extra: library for extra, library in EXTRAS.items() if find_spec(library) is None}

"""What a format's writer is given. Importing this is quick."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from vqa_pipe.manifests.video import Video
    from vqa_pipe.pipeline.store.reader import Store

# A store keeps no picture sizes. Fractions times a power of two divide back exactly.
FRAME_SIZE = (1024, 1024)


class Format(NamedTuple):
    writer: str  # of a `Job` and a scratch path; it returns the name that it gave each video, if it gave any
    suffixes: tuple[str, ...]  # none for a folder
    kinds: tuple[str, ...]
    one_kind: bool = False
    library: str = ""


_HERE = "vqa_pipe.pipeline.exporting"
_FEATURES = ("frames", "regions", "motion")
FORMATS = {
    "npy": Format(f"{_HERE}.npy:write", (), ("frames", "motion")),
    "hdf5": Format(f"{_HERE}.hdf5:write", (".h5", ".hdf5"), (*_FEATURES, "events", "tubes"), library="h5py"),
    "tsv": Format(f"{_HERE}.tsv:write", (".tsv",), ("regions",)),
    "parquet": Format(
        f"{_HERE}.parquet:write", (".parquet",), (*_FEATURES, "events", "tubes"), True, "pyarrow"
    ),
    "csv": Format(f"{_HERE}.events:write_csv", (".csv",), ("events",)),
    "vtt": Format(f"{_HERE}.events:write_vtt", (), ("events",)),
}


@dataclass(frozen=True)
class Job:
    store: "Store"  # each of its videos has one of the kinds, at least
    recipes: Mapping[str, Mapping[str, Any]]  # of the kinds to write
    frame_size: tuple[int, int]
    on_written: Callable[[int], None]

    def videos(self) -> Iterator["Video"]:
        for count, video in enumerate(self.store.values(), 1):
            yield video
            self.on_written(count)

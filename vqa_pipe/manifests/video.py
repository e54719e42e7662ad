"""One video's features. Arrays are read when they are asked for, and features come as float32."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Protocol, overload

import numpy as np

from vqa_pipe.errors import MissingStreamError
from vqa_pipe.manifests.tube import Boxes, Tube

WIDENED_AT_ONCE = 32_768  # values; `take` copies its indices, and this many stay in the processor's cache


class Rows(Protocol):
    """An array that is read a range of rows at a time. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


def widened(values: np.ndarray) -> np.ndarray:
    """float16 as float32, and anything else as it is. A table is exact, and is quicker than `astype`."""
    if values.dtype != np.float16:
        return values
    bits, wide = values.ravel().view(np.uint16), np.empty(values.shape, np.float32)
    for start in range(0, values.size, WIDENED_AT_ONCE):
        some = slice(start, start + WIDENED_AT_ONCE)
        _every_float16().take(bits[some], out=wide.reshape(-1)[some], mode="wrap")
    return wide


@cache
def _every_float16() -> np.ndarray:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@dataclass(frozen=True, repr=False)
class Stream:
    """What one extractor, or one segmentation, gave for one video.

    | kind    | arrays                                                                                   |
    | frames  | times (T,), source_times (T,), features (T, D)                                           |
    | regions | times (R,), source_times (R,), ends (R,), boxes (N, 4), scores, labels, features (N, D)  |
    | motion  | spans (C, 2), features (C, D) and, on request, grid (C, T', H, W, D')                    |
    | events  | spans (M, 2) and, given regions, objects (M, 3), weights (N,) and pooled (R, D)          |
    | tubes   | tubes (K,), labels (K,), times (K,), boxes (K, 4), scores (K,)                           |

    Row r of a regions stream owns regions `ends[r - 1]:ends[r]`, best score first.
    """

    recipe: Mapping[str, Any]
    arrays: Mapping[str, Rows]

    def read(self, array: str, rows: slice = slice(None)) -> np.ndarray:
        return widened(self.arrays[array][rows])

    def __repr__(self) -> str:
        model = self.recipe.get("model") or self.recipe.get("method")
        shapes = ", ".join(f"{name} {rows.shape}" for name, rows in self.arrays.items())
        return f"Stream({model!r}, {shapes})"


@dataclass(frozen=True, repr=False)
class FrameRegions:
    """The n regions of one frame, best score first. A frame may have none."""

    labels: list[str]
    boxes: np.ndarray  # (n, 4) xyxy from 0 to 1, in the picture as displayed
    scores: np.ndarray  # (n,)
    rows: slice  # where they lie among the video's N regions
    _stream: Stream

    @cached_property
    def features(self) -> np.ndarray:
        """(n, D)"""
        return self._stream.read("features", self.rows)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        named = [f"{label!r} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)]
        return f"FrameRegions({_first_few(named)})"


class Regions(Sequence[FrameRegions]):
    """The regions at each of a video's `times`. If detected at a lower rate, the latest are held."""

    def __init__(self, stream: Stream, times: np.ndarray) -> None:
        self.stream = stream
        self.class_names: Sequence[str] = stream.recipe["labels"]
        self.times = stream.read("times")  # (R,) when the detector looked
        self.offsets = np.concatenate([[0], stream.read("ends")])  # (R + 1,)
        self.boxes = stream.read("boxes")
        self.scores = stream.read("scores")
        self.labels = stream.read("labels")  # (N,) positions in class_names
        self.row_at = np.searchsorted(self.times, times + 1e-9) - 1  # (T,) positions in self.times

    def __len__(self) -> int:
        return len(self.row_at)

    @overload
    def __getitem__(self, t: int) -> FrameRegions: ...
    @overload
    def __getitem__(self, t: slice) -> list[FrameRegions]: ...
    def __getitem__(self, t: int | slice) -> FrameRegions | list[FrameRegions]:
        if isinstance(t, slice):
            return [self[each] for each in range(len(self))[t]]
        row = self.row_at[t]
        rows = slice(int(self.offsets[row]), int(self.offsets[row + 1]))
        labels = [self.class_names[label] for label in self.labels[rows]]
        return FrameRegions(labels, self.boxes[rows], self.scores[rows], rows, self.stream)

    def __repr__(self) -> str:
        common = Counter(self.labels.tolist()).most_common()
        named = _first_few([f"{count:,} {self.class_names[label]!r}" for label, count in common])
        return f"Regions({len(self.labels):,} in {len(self.times):,} frames: {named})"


def _first_few(words: list[str], most: int = 5) -> str:
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if words[most:] else "") or "none"


def how_to_add(kind: str) -> str:
    command = {"events": "segment", "tubes": "detect RUN --keep"}.get(kind, f"extract --{kind} MODEL")
    return f"run `vqa-pipe {command}`"


def how_to_add_grid(model: str = "MODEL") -> str:
    options = f"--regions none --frames none --motion {model} --motion-grid --motion-as grid"
    return f"run `vqa-pipe extract VIDEOS {options}`"


@dataclass(frozen=True, repr=False)
class Video:
    """`streams` maps a kind (frames, regions, motion, events, tubes) to its stream, if the video has one."""

    video_id: str
    duration: float  # seconds; 0 for a still image
    streams: Mapping[str, Stream]
    path: str = ""
    clock: str = "timestamps"  # "rate" if the file has no timestamps, so that its frame rate timed it

    def stream(self, kind: str) -> Stream:
        if kind not in self.streams:
            raise MissingStreamError(f"video {self.video_id!r} has no {kind}; {how_to_add(kind)}")
        return self.streams[kind]

    @cached_property
    def times(self) -> np.ndarray:
        """(T,) seconds after the first displayed picture. With motion alone, each window's start."""
        return self._sampled.read("times") if self._sampled else self.motion_spans[:, 0]

    @cached_property
    def source_times(self) -> np.ndarray:
        """(T,) the timestamp that each row's picture has in its file."""
        return (self._sampled or self.stream("frames")).read("source_times")

    @cached_property
    def frames(self) -> np.ndarray:
        """(T, D)"""
        return self.stream("frames").read("features")

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.stream("regions"), self.times)

    @cached_property
    def motion(self) -> np.ndarray:
        """(C, D), one row per window."""
        return self.stream("motion").read("features")

    @cached_property
    def motion_spans(self) -> np.ndarray:
        """(C, 2) each window's start and end in seconds."""
        return self.stream("motion").read("spans")

    @property
    def grid(self) -> Rows:
        """(C, T', H, W, D') float16: each window's cells, over the whole picture. Slice it to read some."""
        if "motion" not in self.streams or "grid" not in self.streams["motion"].arrays:
            raise MissingStreamError(f"video {self.video_id!r} has no grid; {how_to_add_grid()}")
        return self.streams["motion"].arrays["grid"]

    @cached_property
    def tubes(self) -> list[Tube]:
        """The actions that `detect --keep` found, in order of their starts."""
        stream = self.stream("tubes")
        rows = Boxes(*map(stream.read, Boxes._fields))
        rows = rows._replace(labels=np.array(stream.recipe["labels"], object)[rows.labels])
        return sorted(rows.each_tube(), key=lambda tube: tube.start)

    @cached_property
    def events(self) -> np.ndarray:
        """(M, 2) start and end in seconds. Together they tile the video."""
        return self.stream("events").read("spans")

    @cached_property
    def focal_weights(self) -> np.ndarray:
        """(N,) each region's share of its frame; index it with `regions[t].rows`."""
        return self._focus.read("weights")

    @cached_property
    def pooled(self) -> np.ndarray:
        """(T, D) each frame's region features under the focal weights; zeros where it has no regions."""
        return self._focus.read("pooled")[self.regions.row_at]

    @cached_property
    def event_objects(self) -> list[list[str]]:
        """Each event's central objects, up to three, commonest first. Without regions there are none."""
        if "objects" not in self.stream("events").arrays:
            return [[] for _ in self.events]
        names = self.stream("regions").recipe["labels"]
        return [[names[label] for label in event if label >= 0] for event in self._focus.read("objects")]

    @property
    def _focus(self) -> Stream:
        self.stream("regions")
        if "weights" not in self.stream("events").arrays:
            raise MissingStreamError(
                f"video {self.video_id!r} was segmented before it had regions; run `vqa-pipe segment` again"
            )
        return self.stream("events")

    @property
    def _sampled(self) -> Stream | None:
        return self.streams.get("frames") or self.streams.get("regions")

    def __repr__(self) -> str:
        shapes = [
            f"{kind} {stream.arrays['features'].shape}" if "features" in stream.arrays else kind
            for kind, stream in self.streams.items()
        ]
        return f"Video({', '.join([repr(self.video_id), f'{self.duration:.1f} s', *shapes])})"

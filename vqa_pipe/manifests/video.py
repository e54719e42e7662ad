"""One video's features. Arrays are read when they are asked for, and features come as float32."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, overload

import numpy as np

from vqa_pipe.errors import MissingStreamError
from vqa_pipe.manifests.tube import Boxes, Tube


class Rows(Protocol):
    """An array that is read a range of rows at a time. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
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
        values = self.arrays[array][rows]
        return values.astype(np.float32) if values.dtype == np.float16 else values


@dataclass(frozen=True)
class FrameRegions:
    """The n regions of one frame, best score first. A frame may have none."""

    labels: list[str]
    boxes: np.ndarray  # (n, 4) xyxy from 0 to 1, in the picture as displayed
    scores: np.ndarray  # (n,)
    rows: slice  # where they lie among the video's N regions
    _stream: Stream = field(repr=False)

    @cached_property
    def features(self) -> np.ndarray:
        """(n, D)"""
        return self._stream.read("features", self.rows)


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
            command = {"events": "segment", "tubes": "detect RUN --keep"}.get(kind, f"extract --{kind} MODEL")
            raise MissingStreamError(f"video {self.video_id!r} has no {kind}; run `vqa-pipe {command}`")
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
        return f"Video({self.video_id!r}, {self.duration:.1f} s, {', '.join(self.streams)})"

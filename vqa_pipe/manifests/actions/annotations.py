"""What every reader of tubes makes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vqa_pipe.errors import MissingStreamError, VqaPipeError
from vqa_pipe.manifests.names import VideoNames, could_be, first_few
from vqa_pipe.manifests.tube import Boxes

AVA_CUT = 900  # the second at which AVA's usual 15-minute cuts begin
LONGEST_STEP = 0.125  # seconds between the moments at which a table is scored


@dataclass(frozen=True, eq=False)
class Marked:
    """One video's tubes. Their times are in `unit`, and frames count from 0."""

    boxes: Boxes
    unit: Literal["seconds", "frames"] = "seconds"
    length: float | None = None  # of the whole video, if the file says
    frames: int | None = None  # likewise
    keyframes: np.ndarray | None = None  # if set, nothing is known of any other time
    size: tuple[float, float] | None = None  # width and height in pixels
    split: str | None = None
    recording: str | None = None

    def moments(self, until: float = 0) -> np.ndarray:
        """The times that are scored. A table's keep its own pace, and go on to `until` at least."""
        if self.keyframes is not None:
            return self.keyframes
        if self.frames and self.length:
            return np.arange(self.frames) * (self.length / self.frames)
        times = self.boxes.times
        if self.unit == "frames":
            return np.arange(times.max(initial=until) + 1)
        steps = np.diff(times)[np.diff(self.boxes.tubes) == 0]
        step = np.clip(np.median(steps), 0.001, LONGEST_STEP) if len(steps) else LONGEST_STEP
        marks = np.unique([0, *times, times.max(initial=until) + step])
        counts = np.concatenate([[0], np.maximum(np.rint(np.diff(marks) / step), 1).cumsum()])
        return np.interp(np.arange(counts[-1]), counts, marks)

    def first_second(self, duration: float) -> int:
        """What the file calls the start of a video of this duration, which may be one of AVA's cuts."""
        times = self.keyframes
        is_cut = times is not None and len(times) and times[0] >= AVA_CUT and times[-1] > duration
        return AVA_CUT if is_cut else 0

    def timed(self, video_id: str, duration: float | None) -> "Marked":
        """In seconds from the start of a video of this duration."""
        times = self.boxes.times
        if self.unit == "frames":
            if not self.frames or duration is None:
                raise VqaPipeError(
                    f"the frames of {video_id!r} cannot be turned into seconds; "
                    "give both files the same unit, or give the table an `fps` column"
                )
            boxes = self.boxes._replace(times=times * (duration / self.frames))
            return replace(self, boxes=boxes, unit="seconds", length=duration)
        if self.keyframes is not None and duration and (first := self.first_second(duration)):
            return replace(
                self, boxes=self.boxes._replace(times=times - first), keyframes=self.keyframes - first
            )
        return self


@dataclass(frozen=True)
class Annotations:
    location: str  # without credentials
    format: str  # ava, ucf24, jhmdb or tubes; it decides how they are scored
    classes: Mapping[str, int]  # each name's id in an AVA file
    videos: Mapping[str, Marked]
    files: tuple[str, ...] = ()  # the label map and exclusions that were read with it

    def lacking_grids(self, names: list[str], total: int, way_out: str = "") -> MissingStreamError:
        return MissingStreamError(
            f"{len(names):,} of {total:,} videos of {self.location} have no grid in the store: "
            f"{first_few(names)}; run `vqa-pipe extract --motion-grid` on them{way_out}"
        )


def match_names(names: Iterable[str], video_ids: Iterable[str]) -> dict[str, str]:
    """The id that each name means, where there is one. Either may have folders that the other lacks."""
    known, matched = VideoNames(video_ids), {}
    for name in names:
        if len(found := known.closest(name)) > 1:
            raise VqaPipeError(could_be(name, found))
        if found:
            matched[name] = found[0]
    return matched

"""What `segment` can be told, and the table of methods. Importing this is quick."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from vqa_pipe.errors import UsageError


class Method(NamedTuple):
    function: str  # "module:name": takes a `Scene`, and gives the times of the cuts
    needs: tuple[str, ...] = ()  # kinds of stream, of which the store must have at least one
    settings: tuple[str, ...] = ()  # those that only this method reads


METHODS = {
    "changes": Method(
        "vqa_pipe.pipeline.segmentation.methods:where_appearance_changes",
        needs=("frames", "regions"),
        settings=("penalty", "min_length", "revision"),
    ),
    "objects": Method("vqa_pipe.pipeline.segmentation.methods:where_objects_change", needs=("regions",)),
    "windows": Method("vqa_pipe.pipeline.segmentation.methods:at_fixed_intervals", settings=("window",)),
}
FOCUS_SHAPES = ("circle", "band")
REVISION = 1  # of the method `changes`: raise it with any edit to its code or constants that can move a cut
MOST_PENALTY = 1_000_000
MOST_MIN_LENGTH = 60  # the work per row grows with it


class SegmentOptions(TypedDict, total=False):
    """`SegmentSettings`, as keyword arguments."""

    method: str | None
    focus: str
    tau: float
    epsilon: float
    min_score: float
    penalty: float
    min_length: float
    revision: int
    window: float


@dataclass(frozen=True)
class SegmentSettings:
    method: str | None = None  # None: the first in the table that the store's streams allow
    focus: str = "circle"  # "band" ignores height, as the Env-QA authors' loader does
    tau: float = 0.25  # the focus's radius, where the picture's sides are 1
    epsilon: float = 0.8  # the weight of a box in focus; one outside has 1 - epsilon
    min_score: float = 0.5  # weaker detections get focal weight, but do not count as central objects
    penalty: float = 0.175  # what a cut must save, in squared distance between unit vectors times seconds
    min_length: float = 1.0  # seconds
    revision: int = REVISION  # only a stored recipe names another
    window: float = 2.0  # seconds

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in METHODS:
            raise UsageError(f"unknown method {self.method!r}; the methods are {', '.join(METHODS)}")
        if self.focus not in FOCUS_SHAPES:
            raise UsageError(f"--focus is {' or '.join(FOCUS_SHAPES)}, not {self.focus!r}")
        for name in ("tau", "epsilon", "min_score"):
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise UsageError(f"--{name.replace('_', '-')} must be from 0 to 1, not {value}")
        if not 0 < self.penalty <= MOST_PENALTY:
            raise UsageError(f"--penalty must be above 0 and at most {MOST_PENALTY:,}, not {self.penalty}")
        if not 0 <= self.min_length <= MOST_MIN_LENGTH:
            raise UsageError(
                f"--min-length must be from 0 to {MOST_MIN_LENGTH} seconds, not {self.min_length}"
            )
        if self.revision != REVISION:
            raise UsageError(
                f"these events need revision {self.revision} of --method changes, and this release has "
                f"{REVISION}; use the release that made them, or segment and train again"
            )
        if not 0.01 <= self.window < math.inf:
            raise UsageError(f"--window must be at least 0.01 seconds, not {self.window}")

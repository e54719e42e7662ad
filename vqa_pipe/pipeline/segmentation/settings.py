"""What `segment` can be told, and the table of methods. Importing this is quick."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from vqa_pipe.errors import UsageError


class Method(NamedTuple):
    function: str  # "module:name": takes a `Scene`, and gives the times of the cuts
    needs: tuple[str, ...] = ()  # kinds of stream, of which the store must have at least one
    settings: tuple[str, ...] = ()  # those that only this method reads


METHODS = {
    "objects": Method("vqa_pipe.pipeline.segmentation.methods:where_objects_change", needs=("regions",)),
    "windows": Method("vqa_pipe.pipeline.segmentation.methods:at_fixed_intervals", settings=("window",)),
}
FOCUS_SHAPES = ("circle", "band")


@dataclass(frozen=True)
class SegmentSettings:
    method: str | None = None  # None: the first in the table that the store's streams allow
    focus: str = "circle"  # "band" ignores height, as the Env-QA authors' loader does
    tau: float = 0.25  # the focus's radius, where the picture's sides are 1
    epsilon: float = 0.8  # the weight of a box in focus; one outside has 1 - epsilon
    min_score: float = 0.5  # weaker detections get focal weight, but do not count as central objects
    window: float = 2.0  # seconds

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in METHODS:
            raise UsageError(f"unknown method {self.method!r}; the methods are {', '.join(METHODS)}")
        if self.focus not in FOCUS_SHAPES:
            raise UsageError(f"--focus is {' or '.join(FOCUS_SHAPES)}, not {self.focus!r}")
        for name in ("tau", "epsilon", "min_score"):
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise UsageError(f"--{name.replace('_', '-')} must be from 0 to 1, not {value}")
        if not 0.01 <= self.window < math.inf:
            raise UsageError(f"--window must be at least 0.01 seconds, not {self.window}")

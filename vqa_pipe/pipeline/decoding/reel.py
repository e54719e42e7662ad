"""What sampling needs of a source, be it a video, a still or a folder of frames."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from vqa_pipe.errors import VideoError
from vqa_pipe.extractors.view import View


@dataclass(frozen=True, slots=True)
class Shown:
    """A picture as it comes on screen. It is converted only if somebody draws it."""

    time: Fraction  # seconds after the first displayed picture
    duration: Fraction  # a guess, which counts only for the last picture
    source_time: float
    draw: Callable[[View], np.ndarray]
    damage: VideoError | None = None


class Reel(Protocol):
    """Pictures in display order. There is at least one, and their times never decrease."""

    clock: str
    slack: Fraction  # how far the container's rounding may have delayed a timestamp

    def read(self) -> Shown | None:
        """The next picture, or None after the last."""

    def skip_to(self, time: Fraction) -> None:
        """Permit `read` to leave out pictures that are off the screen by `time`."""

    def close(self) -> None: ...

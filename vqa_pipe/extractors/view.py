"""The pictures that a model wants. The decoder makes each view straight from the decoded frame."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class View:
    """Upright uint8 RGB pictures at `fps`, scaled by `scaled_size` and then cropped about the centre."""

    fps: float
    short_side: int | None = None  # scale to this, keeping the shape
    max_long_side: int | None = None  # ...but never beyond this
    stretch: tuple[int, int] | None = None  # or scale to this height and width, whatever the shape
    crop: tuple[int, int] | None = None  # height and width
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"

    def scaled_size(self, height: int, width: int) -> tuple[int, int]:
        """Height and width, before the crop, of a picture that a player shows at this size."""
        if self.stretch:
            return self.stretch
        short, long = sorted((height, width))
        new_short = self.short_side or short
        new_long = new_short * long // short
        if self.max_long_side and new_long > self.max_long_side:
            new_short, new_long = max(1, round(self.max_long_side * short / long)), self.max_long_side
        return (new_short, new_long) if height <= width else (new_long, new_short)

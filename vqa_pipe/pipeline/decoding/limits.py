"""Bounds, well above real use, that keep one absurd file from taking a worker's memory or days."""

from fractions import Fraction

from vqa_pipe.errors import VideoError

MAX_PIXELS = 2**27  # 16K video and 108-megapixel photographs fit
MAX_ASPECT = 64
MAX_HOURS = 48
MAX_HOLD_HOURS = 3


def check_size(name: str, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise VideoError("too large", f"{name} is {width} x {height}; the limit is {MAX_PIXELS:,} pixels")
    if max(height, width) > MAX_ASPECT * min(height, width):
        raise VideoError("too large", f"{name} is {width} x {height}; the limit on shape is {MAX_ASPECT}:1")


def check_duration(name: str, seconds: Fraction) -> None:
    if seconds > MAX_HOURS * 3600:
        raise VideoError("too long", f"{name} lasts over {MAX_HOURS} hours; list it as clips in a manifest")


def check_hold(name: str, seconds: Fraction) -> None:
    if seconds > MAX_HOLD_HOURS * 3600:
        raise VideoError("too long", f"{name} holds one picture for over {MAX_HOLD_HOURS} hours")

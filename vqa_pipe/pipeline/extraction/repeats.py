"""Whether a model's input can take the result of an earlier one. Inputs are uint8 (..., H, W, 3)."""

import numpy as np
from PIL import Image, ImageChops

BLOCK = 16  # pixels along a side, so that a small object that moves is a change
MOST_LEVELS = 8  # of 255, by which a block's pixels may differ on average
SHARE_OF_CONTRAST = 0.2  # in a dark or hazy picture, they may differ less
_GLANCE = np.s_[..., ::BLOCK, ::BLOCK, :]


def is_identical(earlier: np.ndarray, pixels: np.ndarray) -> bool:
    return np.array_equal(earlier[_GLANCE], pixels[_GLANCE]) and np.array_equal(earlier, pixels)


def is_barely_changed(earlier: np.ndarray, pixels: np.ndarray) -> bool:
    if earlier.shape != pixels.shape:
        return False
    pictures = (Image.fromarray(each.reshape(-1, *each.shape[-2:])) for each in (earlier, pixels))
    change = np.asarray(ImageChops.difference(*pictures).reduce(BLOCK)).mean(axis=2).max()
    return bool(change <= min(MOST_LEVELS, SHARE_OF_CONTRAST * earlier[_GLANCE].mean(axis=-1).std()))

"""A still, or a folder of numbered frames, as a reel. Only the images that are drawn are opened."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vqa_pipe.errors import VideoError
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.locations import redact
from vqa_pipe.pipeline.decoding import limits
from vqa_pipe.pipeline.decoding.reel import Shown
from vqa_pipe.pipeline.decoding.rendering import crop

# Left to itself Pillow goes by content, and would hand a disguised PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "JPEG2000")
_FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


class ImageReel:
    clock = "rate"
    slack = Fraction(0)

    def __init__(self, files: Sequence[str], period: Fraction, fetch: Callable[[str], bytes]) -> None:
        """A still has one file and a period of 0."""
        self._files = files
        self._period = period
        self._next = 0
        self._load = lru_cache(maxsize=1)(lambda file: _load(fetch(file), redact(file)))

    def read(self) -> Shown | None:
        if self._next == len(self._files):
            return None
        time, file = self._next * self._period, self._files[self._next]
        self._next += 1
        return Shown(time, self._period, float(time), partial(self._draw, file))

    def skip_to(self, time: Fraction) -> None:
        if self._period:
            self._next = max(self._next, min(math.floor(time / self._period), len(self._files) - 1))

    def close(self) -> None:
        self._load.cache_clear()

    def _draw(self, file: str, view: View) -> np.ndarray:
        image = self._load(file)
        height, width = view.scaled_size(image.height, image.width)
        return np.array(crop(np.asarray(image.resize((width, height), _FILTERS[view.interpolation])), view))


def _load(content: bytes, name: str) -> Image.Image:
    Image.init()
    try:
        with warnings.catch_warnings(action="ignore"):  # about size and odd EXIF data
            image = Image.open(io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN])
            limits.check_size(name, image.height, image.width)
            return _as_rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise VideoError("too large", f"{name} has over {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise VideoError("not a video", f"{name} is not in an image format that can be read") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "truncated" if "truncated" in str(error).lower() else "corrupt"
        raise VideoError(cause, f"{name}: {error}") from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey at 255
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")

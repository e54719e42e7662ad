"""A decoded frame as one view's RGB picture: scaled, upright, in the colours that a player shows."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding import hdr, limits

# Without these flags swscale repeats chroma samples and rounds down, which darkens every picture a little.
_PRECISE = Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_FILTERS = {"bilinear": Interpolation.BILINEAR | _PRECISE, "bicubic": Interpolation.BICUBIC | _PRECISE}
_UNTAGGED = {0, 2, 3}  # "RGB" on a YUV frame, unspecified, reserved


class Renderer:
    def __init__(self, name: str, threads: int) -> None:
        self._name = name
        self._threads = threads
        self._scalers: dict[View, VideoReformatter] = {}  # each keeps its filters from frame to frame

    def draw(self, frame: av.VideoFrame, pixel_aspect: Fraction, view: View) -> np.ndarray:
        """uint8 (H, W, 3). Scaling comes first, so every other step works on the small picture."""
        height, width = frame.height, max(1, round(frame.width * pixel_aspect))
        limits.check_size(self._name, height, width)
        transposed, down, across = _orientation(frame)
        if transposed:
            width, height = view.scaled_size(width, height)
        else:
            height, width = view.scaled_size(height, width)
        is_hdr = frame.color_trc in hdr.TRANSFERS
        if view not in self._scalers:
            self._scalers[view] = VideoReformatter()
        scaled = self._scalers[view].reformat(
            frame,
            width,
            height,
            "rgb48le" if is_hdr else "gbrp",  # swscale has vector code for planes, but not for rgb24
            src_colorspace=_matrix(frame),
            interpolation=_FILTERS[view.interpolation],
            src_color_range=frame.color_range,
            dst_color_range=ColorRange.JPEG,
            threads=self._threads,
        )
        rgb = scaled.to_ndarray()
        rgb = crop((rgb.swapaxes(0, 1) if transposed else rgb)[::down, ::across], view)
        if is_hdr:
            return hdr.tone_map(rgb, frame.color_trc, frame.color_primaries)
        return np.array(rgb, order="C")


def crop(rgb: np.ndarray, view: View) -> np.ndarray:
    """The centre as torchvision takes it, with black around a picture that is too small."""
    if view.crop is None:
        return rgb
    height, width = view.crop
    lacking = (max(0, height - rgb.shape[0]), max(0, width - rgb.shape[1]), 0)
    if any(lacking):
        rgb = np.pad(rgb, [(n // 2, n - n // 2) for n in lacking])
    top, left = round((rgb.shape[0] - height) / 2), round((rgb.shape[1] - width) / 2)
    return rgb[top : top + height, left : left + width]


def _matrix(frame: av.VideoFrame) -> Colorspace | None:
    """None leaves the frame's own tag in force. Without one, players go by the size."""
    if frame.colorspace not in _UNTAGGED or frame.format.is_rgb:
        return None
    if frame.color_trc in hdr.TRANSFERS:
        return Colorspace.BT2020
    short, long = sorted((frame.height, frame.width))
    return Colorspace.ITU709 if long >= 1280 or short > 576 else Colorspace.ITU601


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap the axes, then the step down the rows and across the columns."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    # The stored point (x, y) is displayed at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1

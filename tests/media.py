"""Generated videos whose every picture shows its own frame number."""

from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import numpy as np

BITS = 16
_CODECS = {".webm": "libvpx-vp9", ".ivf": "libvpx-vp9", ".avi": "mpeg4", ".gif": "gif", ".mpg": "mpeg2video"}
_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "18"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20"},
    "mpeg4": {"qmax": "4"},
    "mpeg2video": {"qmax": "4"},
}


def paint(number, size=(160, 120), seed=0):
    """uint8 (H, W, 3) for a `size` of (width, height): the number's bits above the seed's own scene."""
    width, height = size
    tiles = np.random.default_rng(seed).integers(30, 226, (3, 4, 3), np.uint8)
    rgb = tiles[np.arange(height) * 3 // height][:, np.arange(width) * 4 // width]
    left = 2 * number % width
    rgb[height // 2 : height * 3 // 4, left : left + width // 8] = 240
    bits = number >> (np.arange(width) * BITS // width) & 1
    rgb[: height // 4] = 255 * bits[:, None]
    return np.ascontiguousarray(rgb)


def frame_number(rgb):
    """The number in an upright picture of any size, as long as it is not cropped."""
    height, width, _ = rgb.shape
    cells = rgb[height // 8, (2 * np.arange(BITS) + 1) * width // (2 * BITS)].mean(axis=1)
    return sum(1 << bit for bit in range(BITS) if cells[bit] > 127)


def write_video(
    path,
    *,
    seconds=2.0,
    fps=30,
    size=(160, 120),
    seed=0,
    times=None,
    start=0,
    first_number=0,
    codec=None,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encode a video of `size` (width, height) in the format that the suffix names, and return its path.

    `times` gives each frame's time for a variable rate, in multiples of 1 / `fps`. `start` delays them all.
    `options` go to the encoder, and `prepare` is called with the stream before the first frame.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    slots = range(max(1, round(seconds * rate))) if times is None else [round(t * rate) for t in times]
    slots = [slot + round(start * rate) for slot in slots]
    gaps = [after - before for before, after in pairwise(slots)]
    durations = dict(zip(slots, gaps + (gaps[-1:] or [1]), strict=True))
    codec = codec or _CODECS.get(path.suffix, "libx264")
    with av.open(str(path), "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, rate, options={**_OPTIONS.get(codec, {}), **(options or {})})
        encoder = stream.codec_context
        encoder.width, encoder.height = size
        encoder.pix_fmt = {"gif": "rgb8", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        encoder.time_base = 1 / rate
        encoder.thread_count = 1
        if prepare:
            prepare(stream)

        def mux(frame):
            for packet in stream.encode(frame):
                packet.duration = durations.get(packet.pts, 1)
                container.mux(packet)

        # Untagged video is read as BT.709 from this size up, so it is written that way too.
        matrix = "ITU709" if max(size) >= 1280 or min(size) > 576 else "ITU601"
        for number, slot in enumerate(slots, first_number):
            frame = av.VideoFrame.from_ndarray(paint(number, size, seed), "rgb24")
            frame = frame.reformat(format=encoder.pix_fmt, dst_colorspace=matrix)
            frame.pts, frame.time_base = slot, 1 / rate
            mux(frame)
        mux(None)
    return path

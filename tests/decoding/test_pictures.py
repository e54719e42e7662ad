from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.decoding.helpers import answer, numbers, on_screen
from tests.media import paint, write_video
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding.sampling import sample_frames

LUMA = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # red and blue, by matrix tag
COLOURS = np.array(
    [[200, 40, 40], [40, 180, 60], [50, 60, 190], [128, 128, 128], [16, 16, 16], [200, 160, 130]]
)
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def first(path):
    return next(sample_frames(path)).rgb


def distance(ours, theirs):
    assert ours.shape == np.shape(theirs)
    return np.abs(ours.astype(float) - theirs).mean()


def write_bars(path, signal, matrix, *, full=False, bits=8, size=(96, 32), tags=None):
    """Lossless bars of R'G'B' values in 0..1, converted by the standard's formula and not by FFmpeg."""
    red, blue = LUMA[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    yuv = np.stack([luma, (signal[:, 2] - luma) / (2 - 2 * blue), (signal[:, 0] - luma) / (2 - 2 * red)])
    scale, floor = ([255, 255, 255], [0, 128, 128]) if full else ([219, 224, 224], [16, 128, 128])
    codes = np.rint((yuv.T * scale + floor) * 2 ** (bits - 8)).astype("u1" if bits == 8 else "<u2")
    width, height = size
    frame = av.VideoFrame(width, height, "yuv444p" if bits == 8 else "yuv444p10le")
    for plane, values in zip(frame.planes, codes.T, strict=True):
        rows = np.frombuffer(plane, codes.dtype).reshape(height, -1)
        rows[:, :width] = values[np.arange(width) * len(values) // width]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options={"qp": "0", "preset": "ultrafast"})
        settings = {"width": width, "height": height, "pix_fmt": frame.format.name}
        tags = {"colorspace": matrix, "color_range": 2 if full else 1} if tags is None else tags
        for name, value in {**settings, **tags}.items():
            setattr(stream.codec_context, name, value)
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def read_bars(path, view):
    (picture,), _ = answer(path, frames=view)
    height, width, _ = picture.rgb.shape
    return picture.rgb[height // 2, (2 * np.arange(6) + 1) * width // 12].astype(int)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring_are_applied(tmp_path, degrees, mirrored):
    path = write_video(
        tmp_path / "v.mp4", seconds=0.6, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    expected = np.rot90(paint(15), degrees // 90)[:, :: -1 if mirrored else 1]
    assert distance(list(sample_frames(path))[-1].rgb, expected) < 4
    pictures, _ = answer(path, frames=View(4, stretch=(50, 70)))
    assert distance(pictures[-1].rgb, Image.fromarray(expected).resize((70, 50))) < 5


@pytest.mark.parametrize("container", ["mp4", "mkv", "ts"])
def test_pixels_are_made_square(tmp_path, container):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert first(write_video(tmp_path / f"v.{container}", seconds=0.2, prepare=widen)).shape == (120, 320, 3)


def test_a_containers_pixel_aspect_is_applied_before_its_rotation(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    path = write_video(tmp_path / "v.mp4", seconds=0.2, prepare=prepare)
    path.write_bytes(path.read_bytes().replace(b"pasp\0\0\0\2\0\0\0\1", b"pasp\0\0\0\3\0\0\0\2"))
    assert first(path).shape == (240, 120, 3)


@pytest.mark.parametrize("threads", [1, 3])
def test_geometry_comes_from_each_frame(tmp_path, threads):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    parts = [
        write_video(tmp_path / "a.h264", seconds=1),
        write_video(tmp_path / "b.h264", seconds=1, size=(96, 128), first_number=30, prepare=widen),
    ]
    path = tmp_path / "joined.h264"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    pictures, _ = answer(path, threads=threads, frames=View(30))
    assert [picture.rgb.shape for picture in pictures] == [(120, 160, 3)] * 30 + [(128, 192, 3)] * 30
    assert numbers(pictures) == on_screen(30, 2, 30)


@pytest.mark.parametrize("matrix", LUMA)
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("bits", [8, 10])
def test_the_same_scene_gives_the_same_rgb(tmp_path, matrix, full, bits):
    path = write_bars(tmp_path / "v.mp4", COLOURS / 255, matrix, full=full, bits=bits)
    for view in (View(4), View(4, short_side=20, interpolation="bicubic")):
        np.testing.assert_allclose(read_bars(path, view), COLOURS, atol=2)


@pytest.mark.parametrize(("size", "matrix"), [((720, 576), 6), ((1280, 536), 1), ((720, 1280), 1)])
def test_an_untagged_matrix_goes_by_the_size(tmp_path, size, matrix):
    path = write_bars(tmp_path / "v.mp4", COLOURS / 255, matrix, size=size, tags={})
    np.testing.assert_allclose(read_bars(path, View(4, short_side=60)), COLOURS, atol=2)


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(nits):
    display = nits / 1000
    scene = display * (display @ [0.2627, 0.6780, 0.0593])[:, None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("curve", "transfer"), [(pq, 16), (hlg, 18)])
def test_hdr_is_not_washed_out(tmp_path, curve, transfer):
    def shown(name, nits):
        tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": transfer}
        return read_bars(write_bars(tmp_path / name, curve(nits), 9, bits=10, tags=tags), View(4, 20))

    scene = 203 * (COLOURS / 255) ** 2.4 @ BT709_TO_BT2020.T
    np.testing.assert_allclose(shown("scene.mp4", scene), COLOURS, atol=5)
    highlights = shown("highlights.mp4", np.outer([100, 150, 203, 300, 500, 1000], np.ones(3)))[:, 1]
    assert (np.diff(highlights) > 0).all()
    assert highlights[2] > 230


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_scaling_is_antialiased_like_pillows(tmp_path, interpolation):
    noise = np.random.default_rng(0).integers(40, 216, (360, 480, 1), np.uint8).repeat(3, axis=2)
    with av.open(str(tmp_path / "v.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25)
        stream.codec_context.width, stream.codec_context.height = 480, 360
        container.mux(stream.encode(av.VideoFrame.from_ndarray(noise, "rgb24")) + stream.encode(None))
    view = View(4, short_side=90, crop=(81, 81), interpolation=interpolation)
    (picture,), _ = answer(tmp_path / "v.mkv", frames=view)
    expected = Image.fromarray(noise).resize((120, 90), Image.Resampling[interpolation.upper()])
    assert distance(picture.rgb, np.asarray(expected)[4:85, 20:101]) < 1


def test_a_crop_larger_than_the_picture_is_padded(tmp_path):
    (picture,), _ = answer(write_video(tmp_path / "v.mp4", seconds=0.1), frames=View(4, crop=(140, 100)))
    assert distance(picture.rgb[10:130], paint(0)[:, 30:130]) < 4
    assert not picture.rgb[:10].any()

import numpy as np
import pytest
from PIL import Image

from tests.decoding.helpers import answer, cause_of, numbers, on_screen
from tests.media import paint
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding import limits
from vqa_pipe.pipeline.decoding.sampling import sample_frames


@pytest.fixture
def folder(tmp_path):
    for number in range(20):
        Image.fromarray(paint(number)).save(tmp_path / f"frame{number}.png")
    return tmp_path


def test_a_still_has_one_row_in_every_stream(folder):
    pictures, end = answer(folder / "frame3.png", a=View(4), b=View(16, short_side=60, crop=(50, 50)))
    assert [(p.stream, p.time, p.rgb.shape) for p in pictures] == [
        ("a", 0, (120, 160, 3)),
        ("b", 0, (50, 50, 3)),
    ]
    np.testing.assert_array_equal(pictures[0].rgb, paint(3))
    assert end.duration == 0
    assert cause_of(folder / "frame3.png", start=1) == "clip outside video"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_exif_orientation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(paint(11))).save(tmp_path / f"a.{suffix}", exif=exif)
    (frame,) = sample_frames(tmp_path / f"a.{suffix}")
    assert (frame.rgb.shape, numbers([frame])) == ((120, 160, 3), [11])


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("a.png", Image.fromarray(np.full((8, 8), 0x8080, np.uint16)), (128, 128, 128)),
        ("a.png", Image.new("RGB", (8, 8), (255, 0, 0)).convert("P"), (255, 0, 0)),
        ("a.png", Image.new("RGBA", (8, 8), (0, 0, 255, 0)), (255, 255, 255)),
        ("a.png", Image.new("LA", (8, 8), (0, 128)), (127, 127, 127)),
        ("a.png", Image.new("1", (8, 8), 1), (255, 255, 255)),
        ("a.tiff", Image.new("CMYK", (8, 8), (255, 0, 0, 0)), (0, 255, 255)),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, name, image, colour):
    image.save(tmp_path / name)
    (frame,) = sample_frames(tmp_path / name)
    np.testing.assert_array_equal(frame.rgb, np.full((8, 8, 3), colour, np.uint8), strict=True)


def test_a_folder_plays_at_its_stated_rate(folder):
    pictures, end = answer(folder, image_fps=10)
    assert numbers(pictures) == on_screen(10, 2)
    assert (end.duration, end.clock) == (2, "rate")
    assert numbers(sample_frames(folder, start=1.1, end=9, image_fps=10)) == on_screen(10, 2, start=1.1)
    assert cause_of(folder, start=2, image_fps=10) == "clip outside video"


def test_bad_images_are_named(folder, monkeypatch):
    path = folder / "frame5.png"
    path.write_bytes(path.read_bytes()[:200])
    assert cause_of(path) == "truncated"
    assert "frame5.png" in answer(folder, image_fps=10)[1].error.detail
    path.write_text("%!PS-Adobe-3.0 EPSF-3.0")
    assert cause_of(path) == "not a video"
    (folder / "empty").mkdir()
    assert cause_of(folder / "empty", image_fps=10) == "no video"
    assert cause_of(folder / "gone", image_fps=10) == "missing"
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    assert cause_of(folder / "frame0.png") == "too large"

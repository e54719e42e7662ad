import struct
from bisect import bisect_right
from fractions import Fraction

import numpy as np
import pytest

from tests.decoding.helpers import answer, numbers, on_screen, remux
from tests.media import write_video
from vqa_pipe.errors import UsageError
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding import shortcuts
from vqa_pipe.pipeline.decoding.rendering import Renderer
from vqa_pipe.pipeline.decoding.sampling import sample_frames

CONTAINERS = ["mp4", "mov", "mkv", "webm", "avi", "ts"]
SMALL = {"size": (64, 48)}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("rate", [3, 10, 24, 25, Fraction(30000, 1001), 30, 60, 120], ids=str)
def test_every_row_is_the_picture_on_screen(tmp_path, container, rate):
    path = write_video(tmp_path / f"v.{container}", fps=rate, options={"bf": "2"}, **SMALL)
    frames = list(sample_frames(path))
    assert numbers(frames) == on_screen(rate, round(2 * rate) / Fraction(rate))
    assert [frame.time for frame in frames] == [k / 4 for k in range(len(frames))]


@pytest.mark.parametrize("container", CONTAINERS)
def test_rows_follow_timestamps_when_the_rate_changes(tmp_path, container):
    times = [Fraction(k, 30) for k in range(60)] + [2 + Fraction(k, 5) for k in range(10)]
    path = write_video(tmp_path / f"v.{container}", times=times, **SMALL)
    assert numbers(sample_frames(path)) == [bisect_right(times, Fraction(k, 4)) - 1 for k in range(16)]


@pytest.mark.parametrize("container", [c for c in CONTAINERS if c != "avi"])  # AVI always starts at 0
def test_a_late_start_gives_the_same_rows(tmp_path, container):
    frames = list(sample_frames(write_video(tmp_path / f"v.{container}", start=10, **SMALL)))
    assert numbers(frames) == on_screen(30, 2)
    assert [f.source_time for f in frames] == pytest.approx([10 + n / 30 for n in numbers(frames)], abs=1e-3)


@pytest.mark.parametrize("container", [*CONTAINERS, "flv", "mpg"])
def test_the_last_b_frames_are_flushed_and_rounded_timestamps_lose_no_frame(tmp_path, container):
    path = write_video(tmp_path / f"v.{container}", seconds=0.5, options={"bf": "3"}, **SMALL)
    frames = list(sample_frames(path, fps=30))
    assert numbers(frames) == list(range(15))
    assert (np.diff([frame.source_time for frame in frames]) > 0).all()


def test_pre_roll_of_a_stream_copy_trim_is_not_shown(tmp_path):
    def trim(_, packet):
        cut = round(Fraction(20, 30) / packet.time_base)
        packet.pts, packet.dts = packet.pts - cut, packet.dts - cut
        return packet

    path = remux(write_video(tmp_path / "whole.mp4", seconds=3), tmp_path / "trimmed.mp4", trim)
    assert numbers(sample_frames(path)) == on_screen(30, 3, start=Fraction(20, 30))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_recording_that_starts_between_keyframes_begins_at_the_next(tmp_path, threads):
    whole = write_video(tmp_path / "whole.ts", seconds=3, options={"g": "30", "sc_threshold": "0"})
    path = remux(whole, tmp_path / "late.ts", lambda index, packet: packet if index >= 7 else None)
    pictures, end = answer(path, threads=threads)
    assert numbers(pictures) == on_screen(30, 3, start=1)
    assert end.duration == 2


@pytest.mark.parametrize(
    ("name", "codec", "clock"),
    [
        ("v.h264", None, "rate"),
        ("v.hevc", "libx265", "rate"),
        ("v.avi", "libx264", "rate"),
        ("v.mp4", None, "timestamps"),
    ],
)
def test_the_rate_is_the_clock_where_there_are_no_timestamps(tmp_path, name, codec, clock):
    pictures, end = answer(write_video(tmp_path / name, codec=codec))
    assert numbers(pictures) == on_screen(30, 2)
    assert (end.clock, end.duration) == (clock, 2)


@pytest.mark.parametrize("second_start", [0, 1, 3, 5000])
def test_joined_transport_streams_play_straight_on(tmp_path, second_start):
    first = write_video(tmp_path / "a.ts", start=1)
    second = write_video(tmp_path / "b.ts", start=second_start, first_number=60)
    path = tmp_path / "joined.ts"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    frames = list(sample_frames(path))
    assert numbers(frames) == on_screen(30, 4)
    assert frames[8].source_time == pytest.approx(second_start, abs=0.1)
    assert numbers(sample_frames(path, start=3)) == on_screen(30, 4, start=3)


@pytest.mark.parametrize("claimed_seconds", [0.5, 100, 1e6])
def test_nothing_is_timed_from_the_header(tmp_path, claimed_seconds):
    path = write_video(tmp_path / "v.mkv")
    content = bytearray(path.read_bytes())
    duration = content.index(b"\x44\x89\x88") + 3
    content[duration : duration + 8] = struct.pack(">d", claimed_seconds * 1000)
    period = content.index(b"\x23\xe3\x83\x84") + 4
    content[period : period + 4] = struct.pack(">I", 10**9 // 50)
    path.write_bytes(content)
    assert numbers(sample_frames(path)) == on_screen(30, 2)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("frames", [1, 9])
def test_every_stream_of_a_short_video_has_a_row(tmp_path, container, frames):
    path = write_video(tmp_path / f"v.{container}", seconds=frames / 30)
    pictures, end = answer(path, slow=View(0.5), fast=View(16))
    assert numbers(p for p in pictures if p.stream == "slow") == [0]
    assert numbers(p for p in pictures if p.stream == "fast") == on_screen(30, Fraction(frames, 30), 16)
    assert end.duration == pytest.approx(frames / 30, abs=0.01)


def test_a_held_picture_is_converted_once_but_never_shared(tmp_path, monkeypatch):
    draws, draw = [], Renderer.draw
    monkeypatch.setattr(Renderer, "draw", lambda *arguments: draws.append(1) or draw(*arguments))
    frames = list(sample_frames(write_video(tmp_path / "v.mp4", fps=1)))
    assert (len(frames), len(draws)) == (8, 2)
    assert not np.shares_memory(frames[0].rgb, frames[1].rgb)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("v.mp4", "libx264", {"x264-params": "bframes=5:b-adapt=0:keyint=40:open-gop=1"}),
        ("v.ts", "libx264", {}),
        ("v.mkv", "libx265", {}),
        ("v.mp4", "libx265", {"x265-params": "log-level=none:temporal-layers=3"}),
    ],
)
def test_skipping_unwanted_frames_changes_no_pixel(tmp_path, monkeypatch, name, codec, options, threads):
    path = write_video(tmp_path / name, seconds=4, codec=codec, options=options)
    views = {"a": View(4), "b": View(3)}
    quick, quick_end = answer(path, threads=threads, **views)
    monkeypatch.setattr(shortcuts, "can_skip_frames", lambda _: False)
    full, full_end = answer(path, **views)
    assert quick_end.duration == full_end.duration
    for ours, theirs in zip(quick, full, strict=True):
        assert (ours.stream, ours.time, ours.source_time) == (theirs.stream, theirs.time, theirs.source_time)
        np.testing.assert_array_equal(ours.rgb, theirs.rgb)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_unwanted_frames_are_skipped(tmp_path, decoded_frames, codec):
    answer(write_video(tmp_path / "v.mp4", seconds=6, codec=codec))
    assert len(decoded_frames) < 0.8 * 180


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_senseless_rate_is_refused(fps):
    with pytest.raises(UsageError, match="fps"):
        sample_frames("v.mp4", fps)

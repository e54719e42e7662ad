import os
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.decoding.helpers import answer, by_clip, cause_of, numbers, on_screen, order, remux
from tests.media import write_video
from vqa_pipe.pipeline.decoding import limits
from vqa_pipe.pipeline.decoding.messages import Failed
from vqa_pipe.pipeline.decoding.sampling import decode, sample_frames

LAYOUTS = {
    "v.mp4": {},
    "faststart.mp4": {"movflags": "faststart"},
    "fragmented.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "v.mov": {},
    "v.mkv": {},
    "v.webm": {},
    "live.webm": {"live": "1"},
    "v.avi": {},
    "v.ts": {},
    "v.m2ts": {},
    "v.gif": {},
    "v.ivf": {},
    "v.flv": {},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_cut_file_is_truncated(tmp_path, name):
    path = write_video(tmp_path / name, fps=25, container_options=LAYOUTS[name])
    assert len(list(sample_frames(path))) == 8
    content = path.read_bytes()
    for size in (len(content) * 7 // 10 | 1, 400, 0):
        path.write_bytes(content[:size])
        assert cause_of(path) == "truncated", size


def test_a_cut_is_seen_in_an_mp4_whose_data_has_no_stated_size(tmp_path):
    path = write_video(tmp_path / "v.mp4", container_options={"movflags": "faststart"})
    content = bytearray(path.read_bytes())
    mdat = content.index(b"mdat")
    content[mdat - 4 : mdat] = bytes(4)
    path.write_bytes(content)
    assert numbers(sample_frames(path)) == on_screen(30, 2)
    path.write_bytes(content[:-500])
    assert cause_of(path) == "truncated"


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.gif"])
def test_bytes_after_the_container_are_no_fault(tmp_path, name):
    path = write_video(tmp_path / name, fps=25)
    path.write_bytes(path.read_bytes() + b"a camera's own trailer")
    assert len(list(sample_frames(path))) == 8


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.webm", "v.avi", "v.ts"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_hole_in_the_middle_is_corrupt(tmp_path, name, threads):
    path = write_video(tmp_path / name, seconds=6)
    content = bytearray(path.read_bytes())
    middle = len(content) * 4 // 10
    content[middle : middle + 3000] = bytes(3000)
    path.write_bytes(content)
    _, end = answer(path, threads=threads)
    assert isinstance(end, Failed)
    assert end.error.cause == "corrupt"


def test_damage_fails_only_the_clips_that_it_touches(tmp_path):
    def spoil(index, packet):
        if index == 90:
            packet.update(b"\xff" * packet.size)
        return packet

    whole = write_video(tmp_path / "whole.mp4", seconds=6, options={"g": "30", "sc_threshold": "0"})
    path = remux(whole, tmp_path / "v.mp4", spoil)
    answers = by_clip(decode([order(path, k, k + 1, name=str(k)) for k in range(6)]))
    assert answers["3"][1].error.cause == "corrupt"
    for k in (0, 1, 5):
        assert not isinstance(answers[str(k)][1], Failed)
        assert numbers(answers[str(k)][0]) == on_screen(30, k + 1, start=k)


def test_what_is_not_a_video_says_so(tmp_path):
    assert cause_of(tmp_path / "gone.mp4") == "missing"
    assert cause_of(tmp_path) == "unreadable"
    os.mkfifo(tmp_path / "pipe.mp4")
    assert cause_of(tmp_path / "pipe.mp4") == "unreadable"
    for name, content in {
        "noise.mp4": np.random.default_rng(0).bytes(50_000),
        "a.txt": b"Notes\n" * 999,
    }.items():
        (tmp_path / name).write_bytes(content)
        assert cause_of(tmp_path / name) == "not a video"
    with wave.open(str(tmp_path / "sound.mp4"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    assert cause_of(tmp_path / "sound.mp4") == "no video"


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{folder}/other.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.ts\n",
        '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period>'
        "<AdaptationSet><Representation><BaseURL>{folder}/other.ts</BaseURL></Representation>"
        "</AdaptationSet></Period></MPD>",
    ],
    ids=["hls", "concat", "dash"],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, name, playlist):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts", seconds=0.2)
    (tmp_path / name).write_text(playlist.format(folder=tmp_path))
    assert cause_of(tmp_path / name) == "not a video"


def test_names_mean_nothing_to_ffmpeg(tmp_path):
    path = write_video(tmp_path / "v.mp4").rename(tmp_path / "concat:é %03d|b?.ts")
    assert numbers(sample_frames(path)) == on_screen(30, 2)


def test_a_source_that_changes_while_it_is_read_fails(tmp_path):
    path = write_video(tmp_path / "v.mp4")
    messages = decode([order(path)])
    next(messages)
    write_video(path, seed=1)
    assert list(messages)[-1].error.cause == "changed"


def test_a_huge_gap_is_refused_before_its_rows(tmp_path):
    pictures, end = answer(write_video(tmp_path / "v.mkv", fps=1, times=[0, 1, 40_000, 40_001]))
    assert (len(pictures), end.error.cause) == (4, "too long")


def test_an_endless_video_is_refused_before_any_row_but_its_clips_are_not(tmp_path):
    path = write_video(tmp_path / "v.mkv", fps=1, times=range(0, 50 * 3600, 3600))
    answers = by_clip(decode([order(path), order(path, 48.5 * 3600, 48.5 * 3600 + 1, name="clip")]))
    pictures, end = answers["v"]
    assert (pictures, end.error.cause) == ([], "too long")
    assert numbers(answers["clip"][0]) == [48] * 4


def test_an_extreme_shape_is_refused(tmp_path):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(100)

    assert cause_of(write_video(tmp_path / "a.mp4", seconds=0.1, size=(4096, 16))) == "too large"
    assert cause_of(write_video(tmp_path / "b.mp4", seconds=0.1, prepare=stretch)) == "too large"


def test_a_huge_frame_is_refused_before_it_is_decoded(tmp_path, decoded_frames, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 10_000)
    assert cause_of(write_video(tmp_path / "v.mp4", seconds=0.1)) == "too large"
    assert not decoded_frames


def test_tags_in_another_encoding_are_no_fault(tmp_path):
    path = tmp_path / "v.avi"
    with av.open(str(write_video(tmp_path / "plain.avi"))) as reader:
        encoder = reader.metadata["software"].encode()
    path.write_bytes((tmp_path / "plain.avi").read_bytes().replace(encoder, b"\xe9" * len(encoder)))
    assert numbers(sample_frames(path)) == on_screen(30, 2)

import numpy as np
import pytest

from tests.decoding.helpers import answer, by_clip, cause_of, numbers, on_screen, order
from tests.media import write_video
from vqa_pipe.pipeline.decoding import shortcuts
from vqa_pipe.pipeline.decoding.messages import Finished
from vqa_pipe.pipeline.decoding.sampling import decode, sample_frames
from vqa_pipe.pipeline.decoding.schedule import in_reading_order, sweeps

RECORDINGS = {
    "closed.mp4": {"options": {"g": "20"}},
    "open.mp4": {"options": {"x264-params": "keyint=22:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}},
    "open.ts": {"options": {"x264-params": "keyint=22:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}},
    "refresh.mp4": {"options": {"x264-params": "keyint=20:intra-refresh=1"}},
    "late.mkv": {"start": 10, "options": {"g": "20"}},
    "hevc.mp4": {"codec": "libx265", "options": {"g": "22"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}},
    "mpeg4.mp4": {"codec": "mpeg4", "options": {"g": "15", "bf": "2"}},
    "v.mpg": {"options": {"g": "15", "bf": "2"}},
    "v.webm": {"options": {"g": "20"}},
    "v.avi": {"options": {"bf": "2"}},
    "v.h264": {},
    "mjpeg.mov": {"codec": "mjpeg"},
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "v.mp4"
    return write_video(path, seconds=20, size=(64, 48), options={"g": "30"})


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_clip_equals_the_same_rows_decoded_in_order(tmp_path, name):
    path = write_video(tmp_path / name, seconds=8, **RECORDINGS[name])
    whole, _ = answer(path)
    assert numbers(whole) == on_screen(30, 8)
    spans = [(0, 1), (1, 1.5), (0.5, 3), (2.25, 3), (3.75, 4), (5.5, 6), (6, 99), (7.75, None), (3, 3.25)]
    orders = [order(path, *span, name=str(span)) for span in spans]
    for threads in (1, 3):
        answers = by_clip(decode(in_reading_order(orders), threads))
        for start, end in spans:
            pictures, finished = answers[str((start, end))]
            stop = min(end or 8, 8)
            assert isinstance(finished, Finished), finished
            assert finished.duration == pytest.approx(stop - start, abs=1e-3)
            for ours, theirs in zip(pictures, whole[int(start * 4) : int(stop * 4)], strict=True):
                assert (ours.time, ours.source_time) == (theirs.time - start, theirs.source_time)
                np.testing.assert_array_equal(ours.rgb, theirs.rgb)


def test_rows_count_from_the_start_of_the_clip(recording):
    assert numbers(sample_frames(recording, start=10.1, end=11.35)) == on_screen(30, 11.35, start=10.1)


def test_many_clips_cost_one_decode(recording, decoded_frames):
    orders = [order(recording, k / 2, (k + 1) / 2, name=str(k)) for k in reversed(range(40))]
    answers = by_clip(decode(in_reading_order(orders)))
    assert [n for k in range(40) for n in numbers(answers[str(k)][0])] == on_screen(30, 20)
    assert len(decoded_frames) <= 600


def test_overlapping_clips_take_as_few_reads_as_their_depth():
    windows = [order("v.mp4", start, start + 3) for start in range(100)]
    assert len(sweeps(in_reading_order(windows))) == 3


@pytest.mark.parametrize("queue_bytes", [32 << 20, 12_000])
def test_what_precedes_a_clip_is_not_decoded(recording, decoded_frames, monkeypatch, queue_bytes):
    monkeypatch.setattr(shortcuts, "_MAX_QUEUED_BYTES", queue_bytes)
    assert numbers(sample_frames(recording, start=18.5, end=19)) == on_screen(30, 19, start=18.5)
    assert len(decoded_frames) < 50


@pytest.mark.parametrize("span", [(20, None), (25, 30), (3, 3), (5, 4), (-1, 2)], ids=str)
def test_a_clip_outside_the_video_fails_alone(recording, span):
    assert cause_of(recording, start=span[0], end=span[1]) == "clip outside video"
    orders = [order(recording, *span, name="bad"), order(recording, 1, 2), order(recording, 6, 7, name="w")]
    answers = by_clip(decode(in_reading_order(orders)))
    assert answers["bad"][1].error.cause == "clip outside video"
    assert numbers(answers["v"][0] + answers["w"][0]) == on_screen(30, 2, start=1) + on_screen(30, 7, start=6)

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vqa_pipe
from tests.checkpoints import fill_standard_cache, i3d_checkpoint
from tests.media import paint, write_video
from tests.running import FRAMES, FRAMES_AND_REGIONS, cli, flags, start


def test_one_run_gives_every_stream_at_its_own_rate(tmp_path, store):
    write_video(tmp_path / "videos/long.mp4", seconds=2.3, fps=30)
    write_video(tmp_path / "videos/blink.mp4", seconds=0.3, fps=30)
    Image.fromarray(paint(0)).save(tmp_path / "videos/still.png")
    options = {**FRAMES_AND_REGIONS, "motion": f"i3d:{i3d_checkpoint()}", "images": True}
    assert vqa_pipe.extract(tmp_path / "videos", store, **options).done == 3

    stored = vqa_pipe.open_store(store)
    long = stored["long"]
    np.testing.assert_array_equal(long.times, np.arange(10) / 4)
    np.testing.assert_allclose(long.source_times, np.floor(long.times * 30) / 30)
    assert long.frames.shape == (10, 512) and long.frames.dtype == np.float32
    np.testing.assert_allclose(long.motion_spans, [[0, 1], [1, 2], [21 / 16, 2.3]])
    assert long.motion.shape == (3, 1024)
    assert len(long.regions) == 10 and list(long.regions.times) == [0, 2]
    assert long.regions[7].rows == slice(0, 4) and long.regions[8].rows == slice(4, 8)
    assert long.regions[9].features.shape == (4, 256) and isinstance(long.regions[9].labels[0], str)
    np.testing.assert_allclose(stored["blink"].motion_spans, [[0, 0.3]])
    assert [
        len(each) for each in (stored["still"].frames, stored["still"].regions, stored["still"].motion)
    ] == [1] * 3


def test_a_frame_may_have_no_regions(videos, store):
    vqa_pipe.extract(videos / "000.mp4", store, **{**FRAMES_AND_REGIONS, "min_score": 1.0})
    vqa_pipe.segment(store)
    video = vqa_pipe.open_store(store)["000"]
    assert video.regions[0].labels == [] and video.regions[0].features.shape == (0, 256)
    assert video.pooled.shape == (4, 256) and not video.pooled.any()
    assert cli("verify", "--store", store).exit_code == 0


def test_clips_of_a_manifest_equal_the_same_rows_of_the_whole(tmp_path, store):
    write_video(tmp_path / "day.mp4", seconds=4)
    rows = ["path;video_id;start;end", "day.mp4;NA;;", "day.mp4;007;00:00:02.0;3", "day.mp4;early;0.5;2.5"]
    (tmp_path / "clips.csv").write_text("\r\n".join(rows))
    vqa_pipe.extract(tmp_path / "clips.csv", store, **FRAMES)
    stored = vqa_pipe.open_store(store)
    np.testing.assert_allclose(stored["007"].frames, stored["NA"].frames[8:12], atol=0.01)
    np.testing.assert_allclose(stored["early"].frames, stored["NA"].frames[2:10], atol=0.01)
    assert list(stored["007"].times) == [0, 0.25, 0.5, 0.75] and stored["007"].duration == 1


def test_bad_files_are_recorded_by_cause_while_the_rest_finish(videos, store):
    (videos / "text.mp4").write_text("not a video")
    whole = write_video(videos / "cut.mkv", seconds=4).read_bytes()
    (videos / "cut.mkv").write_bytes(whole[: len(whole) * 7 // 10])
    result = cli("extract", videos, "--store", store, *flags(FRAMES))
    assert result.exit_code == 1
    assert "Extracted 3 videos; 0 already done, 2 failed" in result.stdout
    assert "text.mp4" in result.stderr and "Running on cpu" in result.stderr

    status = json.loads(cli("status", "--store", store, "--json").stdout)
    assert status["videos"] == {"done": 3, "failed": 2}
    assert {cause: list(ids) for cause, ids in status["failures"].items()} == {
        "not a video": ["text"],
        "truncated": ["cut"],
    }
    assert status["hours"] == pytest.approx(3 / 3600)
    assert list(vqa_pipe.open_store(store)) == ["000", "001", "002"]
    assert "Failed, truncated: 1" in cli("status", "--store", store).stdout
    verified = cli("verify", "--store", store)
    assert verified.exit_code == 0 and "2 videos failed" in verified.stdout


def test_the_standard_preset_runs_through_its_real_loading_code(tmp_path, store, monkeypatch):
    write_video(tmp_path / "a.mp4", seconds=0.2)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    with monkeypatch.context() as offline:
        for name in ("https_proxy", "HTTPS_PROXY"):
            offline.setenv(name, "http://127.0.0.1:9")
        refused = cli("extract", tmp_path / "a.mp4", "--store", store)
    assert refused.exit_code == 1 and "--weights" in refused.stderr and "--preset light" in refused.stderr
    assert not store.exists()

    fill_standard_cache(tmp_path / "torch")
    assert cli("extract", tmp_path / "a.mp4", "--store", store).exit_code == 0
    video = vqa_pipe.open_store(store)["a"]
    assert video.frames.shape == (1, 2048) and video.motion.shape == (1, 1024)
    assert video.regions[0].features.shape[1] == 1024


def test_a_script_needs_no_main_guard_and_a_warm_start_no_torch(videos, store):
    vqa_pipe.extract(videos / "000.mp4", store, **FRAMES)
    script = (
        f"import sys, vqa_pipe\nprint(vqa_pipe.extract({str(videos)!r}, {str(store)!r}, **{FRAMES}).done)\n"
        "print({'torch', 'distributed'} & sys.modules.keys())"
    )
    (videos / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, videos / "script.py"], text=True) == "2\nset()\n"


def test_the_real_corpora_extract(data, store):
    """Frames only, and at a low rate, since decoding them is the point."""
    sources = [data / "natural", *(path for path in (data / "awkward").iterdir() if path.suffix != ".tsv")]
    sources.remove(data / "awkward/long_av1_1080p60.mp4")  # minutes of decoding
    process = start("extract", *sources, "--store", store, *flags({**FRAMES, "fps": 0.5}))
    assert "Extracted 35 videos; 0 already done, 2 failed" in process.communicate()[0]
    assert list(vqa_pipe.status(store)["failures"]["no video"]) == ["audio_only", "cover_art"]
    assert vqa_pipe.open_store(store)["interlaced_raw"].clock == "rate"

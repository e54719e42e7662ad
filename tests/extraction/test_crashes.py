import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

import vqa_pipe
from tests.media import write_video
from tests.running import (
    FRAMES,
    FRAMES_AND_REGIONS,
    assert_same,
    contents,
    flags,
    start,
    wait_until,
    write_corpus,
)


def decoder_reading(process, name):
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if any(file.path.endswith(name) for file in child.open_files()):
                return child
    return None


def test_fifty_kills_at_random_moments_lose_nothing_that_was_committed(tmp_path):
    videos, options = write_corpus(tmp_path / "videos", 4, size=(64, 64)), flags(FRAMES_AND_REGIONS)
    vqa_pipe.extract(videos, tmp_path / "reference", **FRAMES_AND_REGIONS)
    expected = contents(tmp_path / "reference")
    began = time.monotonic()
    start("extract", videos, "--store", tmp_path / "timed", *options).communicate()
    seconds = time.monotonic() - began

    moments, stores, kills, partly_done, committed = random.Random(0), 0, 0, 0, {}
    while True:
        store = tmp_path / f"store-{stores}"
        with start("extract", videos, "--store", store, *options) as process:
            delay = moments.uniform(0, seconds)
            if not partly_done and not committed:  # chance alone may never strike between two commits
                wait_until(lambda store=store: any(store.glob("regions/*/zarr.json")))
                delay = 0
            try:
                process.communicate(timeout=delay if kills < 50 else None)
            except subprocess.TimeoutExpired:
                process.kill()
                kills += 1
        found = contents(store) if (store / "zarr.json").exists() else {}
        assert committed.keys() <= found.keys()
        assert_same(found, expected, whole=process.returncode == 0)
        assert not found or not vqa_pipe.verify(store).damaged
        partly_done += 0 < len(found) < len(expected)
        committed = found
        if process.returncode == 0 and kills >= 50:
            break
        if len(found) == len(expected):
            stores, committed = stores + 1, {}
        assert process.returncode in (0, -signal.SIGKILL)
    assert partly_done


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_finished_work_and_leaves_no_process(tmp_path, store, stop):
    write_video(tmp_path / "short.mp4", seconds=1, size=(640, 480), options={"qp": "0", "g": "1"})
    write_video(tmp_path / "endless.mp4", times=range(0, 36_000, 600), fps=1, size=(32, 32))
    assert (tmp_path / "short.mp4").stat().st_size > (
        tmp_path / "endless.mp4"
    ).stat().st_size  # so it goes first
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits SIG_IGN
    process = start("extract", tmp_path, "--store", store, *flags(FRAMES), "--workers", 1, preexec_fn=listen)
    decoder = wait_until(lambda: decoder_reading(process, "endless.mp4"))
    time.sleep(1)
    process.send_signal(stop)
    _, stderr = process.communicate(timeout=30)
    assert process.returncode == 130 and "Traceback" not in stderr
    assert list(vqa_pipe.open_store(store)) == ["short"]
    assert not decoder.is_running() and not vqa_pipe.verify(store).abandoned


@pytest.mark.parametrize(("fault", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "timed out")])
def test_a_video_that_crashes_or_hangs_its_decoder_fails_alone(videos, store, fault, cause):
    write_video(videos / "poison.mp4", times=range(0, 3600, 60), fps=1, size=(32, 32))
    process = start("extract", videos, "--store", store, *flags(FRAMES), "--workers", 1, "--timeout", 3)
    wait_until(lambda: decoder_reading(process, "poison.mp4")).send_signal(fault)
    process.communicate()
    status = vqa_pipe.status(store)
    assert process.returncode == 1 and status["videos"] == {"done": 3, "failed": 1}
    assert list(status["failures"][cause]) == ["poison"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_peak_memory_does_not_grow_with_length(tmp_path):
    script = f"import sys, vqa_pipe; vqa_pipe.extract(*sys.argv[1:], **{FRAMES})"
    script += "; print(open('/proc/self/status').read())"

    def peak(seconds):
        video = write_video(tmp_path / f"{seconds}.mp4", times=range(seconds), fps=1, size=(64, 48))
        status = subprocess.check_output([sys.executable, "-c", script, video, tmp_path / str(seconds)])
        return int(re.search(rb"VmHWM:\s+(\d+)", status)[1])

    peak(1)  # converts the model, if that is not cached
    assert peak(200) < 1.1 * peak(20)

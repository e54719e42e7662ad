import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import vqa_pipe
from tests.decoding.helpers import by_clip, numbers, on_screen, order
from tests.media import write_video
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding.messages import Finished, Picture
from vqa_pipe.pipeline.decoding.process import DecoderProcess

BULKY = View(30, short_side=720)  # a few of these fill the socket, so the child is surely mid-clip
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("process") / "v.mp4", seconds=4)


@pytest.fixture(scope="module")
def decoder():
    with DecoderProcess(threads=2, timeout_seconds=1.5) as decoder:
        yield decoder


def assert_works(decoder, video):
    pictures, end = by_clip(decoder.decode([order(video)]))["v"]
    assert isinstance(end, Finished), end
    assert numbers(pictures) == on_screen(30, 4)


def status(pid, field):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return next(line.split()[1] for line in lines if line.startswith(field))


def wait_until_dead(pid):
    deadline = time.monotonic() + 10
    while status(pid, "State") not in (None, "Z"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def script(code, *arguments):
    root = str(Path(vqa_pipe.__file__).parent.parent)
    return [sys.executable, "-P", "-c", f"import sys; sys.path.insert(0, {root!r})\n{code}", *arguments]


def test_one_child_serves_many_recordings_good_and_bad(decoder, video, tmp_path):
    pid = decoder.pid
    assert list(decoder.decode([])) == []
    missing = by_clip(decoder.decode([order(tmp_path / "gone.mp4", name=name) for name in "ab"]))
    assert [end.error.cause for _, end in missing.values()] == ["missing", "missing"]
    pictures, end = by_clip(decoder.decode([order(video, a=View(4), b=View(60, short_side=48))]))["v"]
    assert numbers(p for p in pictures if p.stream == "b") == on_screen(30, 4, 60)
    assert all(p.rgb.flags.writeable and p.rgb.flags.c_contiguous for p in pictures)
    assert end.decode_seconds > 0
    assert decoder.pid == pid == os.getsid(pid)


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "timed out")])
def test_a_crash_or_hang_fails_only_the_clip_in_hand(decoder, video, blow, cause):
    orders = [
        order(video, 3, 4, name="c"),
        order(video, 1, 3, name="b", b=BULKY),
        order(video, 0, 1, name="a"),
    ]
    pid = decoder.pid

    def sabotaged():
        for message in decoder.decode(orders):
            if isinstance(message, Picture) and (message.stream, message.time) == ("b", 0):
                os.kill(pid, blow)
            yield message

    answers = by_clip(sabotaged())
    assert answers["b"][1].error.cause == cause
    assert video.name in answers["b"][1].error.detail
    assert numbers(answers["a"][0] + answers["c"][0]) == on_screen(30, 1) + on_screen(30, 4, start=3)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@on_linux
def test_a_child_that_died_while_idle_is_no_videos_fault(decoder, video):
    assert_works(decoder, video)
    os.kill(decoder.pid, signal.SIGKILL)
    wait_until_dead(decoder.pid)
    assert_works(decoder, video)


@on_linux
def test_a_slow_consumer_is_no_stall_and_nothing_piles_up(decoder, video):
    messages = decoder.decode([order(video, frames=BULKY)])
    next(messages)
    before = int(status(decoder.pid, "VmRSS"))
    time.sleep(2)
    assert int(status(decoder.pid, "VmRSS")) - before < 30_000  # kB, of 250 MB of pictures
    *_, end = (message for message in messages if not isinstance(message, Picture))
    assert isinstance(end, Finished)


@on_linux
def test_memory_does_not_grow_with_length(decoder, tmp_path):
    part = write_video(tmp_path / "part.ts", seconds=1, size=(640, 480), options={"preset": "ultrafast"})
    peaks = []
    for seconds in (6, 60):
        (tmp_path / "v.ts").write_bytes(part.read_bytes() * seconds)
        messages = decoder.decode([order(tmp_path / "v.ts", frames=View(16, short_side=32))])
        sizes = [int(status(decoder.pid, "VmRSS")) for _ in messages]
        assert len(sizes) == 16 * seconds + 1
        peaks.append(max(sizes))
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("read", [0, 1, 5, 66])
def test_leaving_early_keeps_the_child(decoder, video, read):
    pid = decoder.pid
    messages = decoder.decode([order(video, 0, 1), order(video, 1, 3, name="w", frames=BULKY)])
    for _ in range(read):
        next(messages)
    messages.close()
    assert_works(decoder, video)
    assert decoder.pid == pid


def test_a_forgotten_generator_does_not_disturb_the_next(decoder, video):
    forgotten = decoder.decode([order(video, frames=BULKY)])
    next(forgotten)
    messages = decoder.decode([order(video)])
    first = next(messages)
    assert list(forgotten) == []
    assert numbers([first, *list(messages)[:-1]]) == on_screen(30, 4)


def test_leaving_a_hung_child_does_not_hang(decoder, video):
    messages = decoder.decode([order(video, frames=BULKY)])
    next(messages)
    os.kill(decoder.pid, signal.SIGSTOP)
    messages.close()
    assert_works(decoder, video)


def test_close_from_another_thread_ends_a_blocked_decode(video):
    with DecoderProcess() as decoder:
        os.kill(decoder.pid, signal.SIGSTOP)
        threading.Timer(0.2, decoder.close).start()
        assert list(decoder.decode([order(video)])) == []
        assert list(decoder.decode([order(video)])) == []


@on_linux
def test_the_child_ignores_the_working_folder_and_dies_with_its_parent(video, tmp_path):
    for name in ("av", "random", "vqa_pipe"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    code = """
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.messages import Order
from vqa_pipe.pipeline.decoding.process import DecoderProcess
decoder = DecoderProcess()
messages = list(decoder.decode([Order(Clip("v", sys.argv[1]), {"frames": View(4)})]))
print(decoder.pid, len(messages), "av" in sys.modules, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(script(code, video), cwd=tmp_path, **pipes) as parent:
        pid, count, imported_av = parent.stdout.readline().split()
        assert (count, imported_av) == ("17", "False")
        assert "libtorch" not in Path(f"/proc/{pid}/maps").read_text()
        os.kill(int(pid), signal.SIGSTOP)  # as deaf as one that spins in native code
        parent.kill()
    wait_until_dead(pid)


def test_leaving_a_threaded_decode_beside_torchvision_does_not_hang(video):
    code = """
import torchvision
from vqa_pipe.pipeline.decoding.sampling import sample_frames
for _ in range(10):
    for frame in sample_frames(sys.argv[1]):
        break
unfinished = sample_frames(sys.argv[1])
next(unfinished)
"""
    subprocess.run(script(code, video), check=True, timeout=120)

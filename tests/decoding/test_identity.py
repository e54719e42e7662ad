import os
import re
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from PIL import Image

from tests.decoding.helpers import answer, by_clip, numbers, on_screen, order
from tests.media import paint, write_video
from vqa_pipe.errors import VideoError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding import identity
from vqa_pipe.pipeline.decoding.identity import fingerprint, stamp
from vqa_pipe.pipeline.decoding.sampling import decode


@pytest.fixture
def clip(tmp_path):
    return Clip("v", str(write_video(tmp_path / "v.mp4")))


@pytest.fixture
def web(tmp_path):
    """The address of a server of `tmp_path`, and the paths that it has been asked to send."""
    pytest.importorskip("aiohttp")
    fetched = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", fetched
        server.shutdown()


def test_a_fingerprint_depends_on_content_and_span_alone(clip, tmp_path):
    original = fingerprint(clip)
    assert re.fullmatch("[0-9a-f]{32}", original)
    moved = Clip("other", str(shutil.copy(clip.path, tmp_path / "moved.mp4")), start=0)
    os.utime(moved.path, (1, 1))
    assert fingerprint(moved) == original
    assert stamp(moved) != stamp(clip)
    others = [fingerprint(replace(clip, start=1.0)), fingerprint(replace(clip, end=1.0))]
    write_video(clip.path, seed=1)
    assert len({original, *others, fingerprint(clip)}) == 4


def test_the_decoder_reports_the_same_identity(clip):
    _, end = answer(clip.path, 0.5, 1.5)
    assert (end.stamp, end.fingerprint) == (stamp(end.clip), fingerprint(end.clip))


def test_a_recording_is_hashed_once_for_all_its_clips(clip, monkeypatch):
    opened, open_file = [], identity.open_file
    monkeypatch.setattr(identity, "open_file", lambda path: opened.append(path) or open_file(path))
    assert len({fingerprint(replace(clip, start=start)) for start in range(5)}) == 5
    assert len(opened) == 1


def test_a_folders_identity_follows_its_frames(tmp_path):
    (tmp_path / "a").mkdir()
    for number in range(3):
        Image.fromarray(paint(number)).save(tmp_path / "a" / f"{number}.bmp")
    clip = Clip("v", str(tmp_path / "a"), image_fps=2)
    before = stamp(clip), fingerprint(clip)
    assert fingerprint(replace(clip, path=str(shutil.copytree(clip.path, tmp_path / "b")))) == before[1]
    assert fingerprint(replace(clip, image_fps=3)) != before[1]
    fsspec.filesystem("memory").put(clip.path, f"{tmp_path}/frames", recursive=True)
    pictures, end = answer(f"memory://{tmp_path}/frames", image_fps=2)
    assert (numbers(pictures), end.fingerprint) == (on_screen(2, 1.5), before[1])
    (tmp_path / "a" / "0.bmp").rename(tmp_path / "a" / "9.bmp")
    assert stamp(clip) != before[0]
    assert fingerprint(clip) != before[1]


def test_a_remote_recording_is_fetched_once(clip, web):
    address, fetched = web
    url = f"{address}/v.mp4?token=secret"
    answers = by_clip(decode([order(url, 1, 2, name="a"), order(url, name="b")]))
    assert len(fetched) == 1
    assert numbers(answers["b"][0]) == on_screen(30, 2)
    assert answers["b"][1].fingerprint == fingerprint(clip) == fingerprint(Clip("v", url))


def test_a_remote_failure_shows_no_credentials(web):
    address, _ = web
    _, end = answer(address.replace("://", "://user:secret@") + "/gone.mp4?token=secret")
    assert (end.error.cause, end.error.detail) == ("missing", f"{address}/gone.mp4 does not exist")


def test_an_unknown_protocol_is_unreadable():
    with pytest.raises(VideoError, match="unreadable"):
        stamp(Clip("v", "nonesuch://v.mp4"))

"""Running the product as a user does, and comparing what it stored."""

import subprocess
import sys
import time

import numpy as np
from click.testing import CliRunner

import vqa_pipe
from tests.media import write_video
from vqa_pipe.cli import main

COMMAND = [sys.executable, "-m", "vqa_pipe"]
# Real weights, as few and as small as still exercise the pipeline.
FRAMES = {"preset": "light", "regions": "none", "frames": "resnet18.a1_in1k"}
FRAMES_AND_REGIONS = {**FRAMES, "regions": None, "regions_fps": 0.5, "min_score": 0.0, "max_regions": 4}


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]


def cli(*arguments):
    """Run a command in this process. An exception that would be a traceback is raised."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def start(*arguments, **popen):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | popen)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def write_corpus(folder, count, seconds=1.0, first=0, size=(96, 64)):
    for number in range(first, first + count):
        write_video(folder / f"{number:03}.mp4", seconds=seconds, fps=8, size=size, seed=number)
    return folder


def contents(store, **streams):
    """Every array of every video, by (id, kind, array)."""
    return {
        (video_id, kind, name): stream.read(name)
        for video_id, video in vqa_pipe.open_store(store, **streams).items()
        for kind, stream in video.streams.items()
        for name in stream.arrays
    }


def assert_same(found, expected, *, whole=True):
    assert found.keys() == expected.keys() if whole else found.keys() <= expected.keys()
    for key, values in found.items():
        assert values.shape == expected[key].shape, key
        np.testing.assert_allclose(values, expected[key], rtol=0.01, atol=0.01, err_msg=str(key))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

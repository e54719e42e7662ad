from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vqa_pipe
from tests.media import paint, write_video
from tests.running import FRAMES
from vqa_pipe.extractors.contract import Extractor, Model
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding.messages import Picture
from vqa_pipe.pipeline.extraction.conveyor import Conveyor, Feed, InHand
from vqa_pipe.pipeline.running.task import Tally


def test_batches_span_videos_but_not_shapes_and_a_bad_input_fails_alone():
    batches, written, device_lost = [], [], False

    def run(pixels):
        batches.append(pixels[:, 0, 0, 0].tolist())
        if (pixels == 6).any() or device_lost:
            raise RuntimeError("bad input")
        return [{"features": np.full((1, 1), 1e9 if each.max() == 8 else each.max())} for each in pixels]

    class Writer:
        def append(self, video, rows):
            written.append(rows["features"].item())

    feed = Feed(
        Extractor({"kind": "frames", "model": "made-up"}, View(4), load=None),
        Model(run, batch_size=3),
        Writer(),
    )
    videos = [InHand() for _ in range(9)]
    with ThreadPoolExecutor(1) as pool:
        conveyor = Conveyor({"frames": feed}, pool, 1, Tally())
        for number, video in enumerate(videos):
            shape = (2, 4, 3) if number == 4 else (4, 2, 3)
            conveyor.add(video, Picture("frames", 0, 0, np.full(shape, number, np.uint8)))
        conveyor.finish()
        device_lost = True
        with pytest.raises(vqa_pipe.VqaPipeError, match="made-up has stopped working"):
            conveyor.add(InHand(), Picture("frames", 0, 0, np.ones((4, 2, 3), np.uint8)))
            conveyor.finish()
    assert batches[:4] == [[0, 1, 2], [3], [4], [5, 6, 7]]
    assert written == [0, 1, 2, 3, 4, 5, 7]
    assert [number for number, video in enumerate(videos) if video.error] == [6, 8]


def convey(videos, model, **recipe):
    """Each video's rows, from its pictures."""
    written = {}

    class Writer:
        def append(self, video, rows):
            written.setdefault(video, []).append(rows["features"].item())

    feed = Feed(Extractor({"kind": "frames", "model": "made-up", **recipe}, View(4), None), model, Writer())
    with ThreadPoolExecutor(1) as pool:
        conveyor = Conveyor({"frames": feed}, pool, 1, Tally())
        for pictures in videos:
            video = InHand()
            for rgb in pictures:
                conveyor.add(video, Picture("frames", 0, 0, rgb))
            conveyor.end_video(video, 1)
        conveyor.finish()
    return list(written.values())


def corners(pixels):
    return [{"features": each[-1:, -1, :1]} for each in pixels]


def test_running_out_of_memory_halves_the_batch_for_good_and_loses_nothing():
    def run(pixels):
        if len(pixels) > 3:
            raise RuntimeError("CUDA out of memory")
        return corners(pixels)

    model = Model(run, batch_size=12)
    assert convey([[np.full((2, 2, 3), n, np.uint8) for n in range(200)]], model) == [list(range(200))]
    assert model.batch_size == 3


@pytest.mark.parametrize("seed", range(5))
def test_only_an_identical_picture_is_not_computed_again(seed):
    rng, computed = np.random.default_rng(seed), []
    videos = [np.repeat(rng.integers(0, 3, 20), rng.choice([1, 1, 2, 300], 20)).tolist() for _ in range(3)]
    pictures = np.zeros((3, 20, 20, 3), np.uint8)
    pictures[:, -1, -1, 0] = range(3)  # they differ in one value

    def run(pixels):
        computed.extend(pixels)
        return corners(pixels)

    assert convey([pictures[each] for each in videos], Model(run, batch_size=seed + 1)) == videos
    assert len(computed) == sum(1 + np.count_nonzero(np.diff(each)) for each in videos)


def test_fast_reuses_through_noise_but_not_past_drift_a_small_object_or_in_the_dark():
    scene = paint(0, (224, 224)).clip(20, 200)
    noisy = scene + np.random.default_rng(0).integers(0, 5, scene.shape, np.uint8)
    visited = scene.copy()
    visited[100:108, 100:108] += 50
    videos = [
        [scene, noisy],
        [scene, scene + 5, scene + 10],
        [scene, visited],
        [scene // 20, scene[::-1] // 20],
    ]
    numbers = iter(range(100))
    model = Model(lambda pixels: [{"features": np.array([[next(numbers)]])}], batch_size=1)
    assert convey(videos, model, fast=1) == [[0, 0], [1, 1, 2], [3, 4], [5, 6]]


def test_fast_is_another_recipe_and_a_pilot_compares_it_with_the_exact_one(tmp_path, store):
    video = write_video(tmp_path / "a.mp4", seconds=1)
    pilot = vqa_pipe.extract(video, store, **FRAMES, fast=True, pilot=1).projection
    assert 0.98 < pilot.agreement["frames"].cosine < 0.99999
    vqa_pipe.extract(video, store, **FRAMES, fast=True)
    with pytest.raises(vqa_pipe.VqaPipeError, match="another recipe: fast"):
        vqa_pipe.extract(video, store, **FRAMES)

"""Questions about a part of a video, and videos of any length."""

import numpy as np
import pytest

from tests.heads.conftest import ALL_KINDS
from tests.heads.synthetic import THINGS, Metered, ask, fit, make_video, naming_task, score_on, split_of
from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.questions import Question


def test_learns_from_spans_of_one_long_video(tmp_path):
    rng = np.random.default_rng(0)
    things = rng.integers(4, size=100)
    videos = {"tape": make_video("tape", things, rng)}
    questions = [
        Question("tape", "What is it?", THINGS[thing], split_of(at), start=at, end=at + 1)
        for at, thing in enumerate(things)
    ]
    fit(questions, videos, tmp_path)
    assert score_on("test", questions, videos, tmp_path)["score"] >= 90


def test_a_span_may_be_open_or_fall_between_frames(trained):
    videos = {"v": make_video("v", [0, 1, 3], np.random.default_rng(0), ALL_KINDS)}
    spans = [(None, 1), (1.3, 1.31), (2, None), (2.5, 99)]
    questions = [Question("v", "What is it?", start=start, end=end) for start, end in spans]
    assert ask(trained[0], questions, videos) == ["cup", "knife", "sink", "sink"]


def test_a_span_after_the_end_is_not_answered_and_stops_training(trained, tmp_path):
    questions, videos = naming_task(kinds=ALL_KINDS)
    late = Question("v2", "And then?", "cup", start=1500, end=2000)
    assert Answerer(trained[0]).answer([late], videos) == [None]
    with pytest.raises(
        VqaPipeError, match=r"1 of 33 questions start after .* 1500 s of 'v2', which lasts 1 s"
    ):
        fit([*questions, late], videos, tmp_path)
    record = fit([*questions, late], videos, tmp_path, epochs=1, skip_missing=True)
    assert record.metrics["counts"]["skipped"] == 1


@pytest.mark.parametrize(("head", "parts"), [("timeline", 8), ("stage", 16)])
def test_an_hour_is_read_within_the_budget(tmp_path, head, parts):
    video = make_video("hour", np.arange(1200) % 4, np.random.default_rng(4), ("frames", "regions"), 3.0)
    meters = []
    for kind in ("frames", "regions"):
        arrays = video.streams[kind].arrays
        arrays["features"] = Metered(np.broadcast_to(np.float16(1), (len(arrays["features"]), 2048)))
        meters.append(arrays["features"])
    questions = [Question("hour", "Where?", "kitchen"), Question("hour", "When?", "noon")]

    budget = {"max_frames": 16, "max_events": 8, "min_steps": 2}
    fit(questions, {"hour": video}, tmp_path, head=head, epochs=2, head_settings=budget)
    assert all(meter.rows_read < 0.02 * meter.shape[0] for meter in meters)
    answer = Answerer(tmp_path).answer(questions, {"hour": video})[0]
    assert answer.end - answer.start == 3600 / parts


@pytest.mark.parametrize(("cache_mb", "streamed"), [(0, True), (64, False)])
def test_what_exceeds_the_cache_is_read_again(tmp_path, cache_mb, streamed):
    questions, videos = naming_task()
    arrays = videos["v2"].streams["frames"].arrays
    meter = arrays["features"] = Metered(arrays["features"])
    read = []
    settings = {"cache_mb": cache_mb, "min_steps": 1}
    fit(questions, videos, tmp_path, head_settings=settings, on_epoch=lambda _: read.append(meter.rows_read))
    assert (read[-1] > read[0]) == streamed

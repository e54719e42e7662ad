"""TSEA learns answers that need each of its parts."""

from dataclasses import replace

import numpy as np
import pytest

from tests.heads.synthetic import THINGS, fit, make_video, naming_task, regions_of, score_on, split_of
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Stream


@pytest.mark.parametrize("kinds", [("frames",), ("regions",), ("motion",), ("regions", "motion")])
@pytest.mark.parametrize("seconds", [1.0, 0.0], ids=["clips", "stills"])
def test_names_the_thing_from_any_streams(tmp_path, kinds, seconds):
    questions, videos = naming_task(80, kinds=kinds, seconds=seconds)
    record = fit(questions, videos, tmp_path)
    assert record.settings.streams == kinds
    assert score_on("test", questions, videos, tmp_path)["score"] >= 90


def test_a_tight_region_budget_keeps_the_focal_object(tmp_path):
    questions, videos = naming_task(80, kinds=("regions",))
    fit(questions, videos, tmp_path, head_settings={"max_regions": 1})
    assert score_on("test", questions, videos, tmp_path)["score"] >= 90


def test_a_wide_stream_of_noise_does_not_drown_a_useful_one(tmp_path):
    questions, videos = naming_task(160, kinds=("frames", "motion"))
    rng = np.random.default_rng(2)
    for video in videos.values():
        video.streams["frames"].arrays["features"] = np.tile(100 * rng.normal(size=512), (4, 1))
    fit(questions, videos, tmp_path, epochs=8, head_settings={"feature_dropout": 0.7})
    assert score_on("test", questions, videos, tmp_path)["score"] >= 85


@pytest.fixture(scope="module")
def ordering(tmp_path_factory):
    """A run on videos of three things in a row, asked about their order; and each answer's event."""
    rng = np.random.default_rng(3)
    questions, videos, events = [], {}, []
    for number in range(150):
        name, things = f"v{number}", rng.permutation(4)[:3]
        videos[name] = make_video(name, things, rng)
        asked = [("What came first?", "end", 0), ("What came last?", "end", 2)]
        asked += [(f"What came after the {THINGS[things[at - 1]]}?", "after", at) for at in (1, 2)]
        asked += [(f"What came before the {THINGS[things[at + 1]]}?", "before", at) for at in (0, 1)]
        for text, kind, at in asked:
            questions.append(Question(name, text, THINGS[things[at]], split_of(number), kind))
            events.append(at)
    folder = tmp_path_factory.mktemp("ordering")
    fit(questions, videos, folder, epochs=40, head_settings={"hidden": 48, "feature_dropout": 0.1})
    return folder, questions, videos, events


def test_answers_by_the_question_and_the_order_of_events(ordering):
    folder, questions, videos, _ = ordering
    by_type = score_on("test", questions, videos, folder)["by_type"]
    assert all(result["score"] >= 85 for result in by_type.values()), by_type


def test_attends_to_the_event_that_holds_the_answer(ordering):
    folder, questions, videos, events = ordering
    answers = Answerer(folder).answer(questions, videos)
    hits = [(each.start, each.end) == (at, at + 1) for each, at in zip(answers, events, strict=True)]
    assert np.mean(hits) >= 0.8


def test_videos_without_any_region_give_finite_answers(tmp_path):
    questions, videos = naming_task(kinds=("frames", "regions"))
    for video in videos.values():
        video.streams["regions"] = regions_of(video.times, [0] * 4, [], np.random.default_rng(0))
        video.streams["events"].arrays["weights"] = np.zeros(0, np.float16)
    fit(questions, videos, tmp_path)
    assert score_on("test", questions, videos, tmp_path)["score"] >= 85


def test_an_event_between_two_frames_takes_the_nearest_row(trained):
    folder, questions, videos = trained
    video = videos["v0"]
    slivers = np.array([[0, 0.3], [0.3, 0.3], [0.3, 0.31], [0.31, 1], [1, 1.5]])  # the last outlasts motion
    events = Stream({}, {**video.streams["events"].arrays, "spans": slivers})
    cut = replace(video, duration=1.5, streams={**video.streams, "events": events})
    (answer,) = Answerer(folder).answer(questions[:1], {"v0": cut})
    assert answer.text == questions[0].answer
    assert 0.5 < answer.confidence <= 1


class Metered:
    """An array that counts the rows read from it."""

    def __init__(self, array):
        self.array, self.shape, self.rows_read = array, array.shape, 0

    def __getitem__(self, rows):
        self.rows_read += len(self.array[rows])
        return self.array[rows]


def test_an_hour_is_read_within_the_budget_and_only_once(tmp_path):
    video = make_video("hour", np.arange(1200) % 4, np.random.default_rng(4), ("frames", "regions"), 3.0)
    meters = []
    for kind in ("frames", "regions"):
        arrays = video.streams[kind].arrays
        arrays["features"] = Metered(np.broadcast_to(np.float16(1), (len(arrays["features"]), 2048)))
        meters.append(arrays["features"])
    questions = [Question("hour", "Where?", "kitchen"), Question("hour", "When?", "noon")]

    fit(questions, {"hour": video}, tmp_path, epochs=2, head_settings={"max_frames": 16, "max_events": 8})
    assert all(meter.rows_read < 0.02 * meter.shape[0] for meter in meters)
    answer = Answerer(tmp_path).answer(questions, {"hour": video})[0]
    assert answer.end - answer.start == 3600 / 8

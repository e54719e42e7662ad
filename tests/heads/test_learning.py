"""Heads learn from whichever streams there are."""

from dataclasses import replace

import numpy as np
import pytest

from tests.heads.synthetic import fit, naming_task, score_on
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.video import Stream


@pytest.mark.parametrize(
    ("kinds", "seconds"),
    [(("frames",), 0), (("regions",), 0), (("motion",), 0), (("motion",), 1), (("regions", "motion"), 1)],
)
def test_names_the_thing_from_any_streams(tmp_path, kinds, seconds):
    questions, videos = naming_task(80, kinds=kinds, seconds=seconds)
    record = fit(questions, videos, tmp_path)
    assert record.settings.streams == kinds
    assert score_on("test", questions, videos, tmp_path)["score"] >= 90


def test_a_tight_region_budget_keeps_the_focal_object(tmp_path):
    questions, videos = naming_task(80, kinds=("regions",))
    fit(questions, videos, tmp_path, head_settings={"max_regions": 1})
    assert score_on("test", questions, videos, tmp_path)["score"] >= 90


def test_without_object_names_these_regions_say_nothing(tmp_path):
    questions, videos = naming_task(160, kinds=("regions",))
    fit(questions, videos, tmp_path, head="tsea", head_settings={"object_names": False})
    assert score_on("test", questions, videos, tmp_path)["score"] <= 50


def test_a_wide_stream_of_noise_does_not_drown_a_useful_one(tmp_path):
    questions, videos = naming_task(160, kinds=("frames", "motion"))
    rng = np.random.default_rng(2)
    for video in videos.values():
        video.streams["frames"].arrays["features"] = np.tile(100 * rng.normal(size=512), (4, 1))
    fit(questions, videos, tmp_path, epochs=8, head_settings={"feature_dropout": 0.7})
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

"""What holds for every head, and for each of TSEA's ablations."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from tests.heads.conftest import ALL_KINDS
from tests.heads.synthetic import THINGS, Metered, fit, make_video, naming_task, regions_of, score_on
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.settings import HEADS
from vqa_pipe.manifests.questions import Question

GENERAL = [head for head in HEADS if not head.startswith("rock")]  # those only choose; see tests/rock
BLIND = ("question-only", "type-prior", "commonest", "random")
NARROW = {"embedding": 16, "state": 16, "dropout": 0.1}
ABLATIONS = ("multi_step", "events", "focal", "object_names")
CASES = {
    head: (head, NARROW if head in ("vqa-bow", "vqa-lstm", "vqa-deeper") else {}) for head in GENERAL
} | {
    f"tsea-{last}": ("tsea", dict.fromkeys(ABLATIONS[:count], False))
    for count, last in enumerate(ABLATIONS, start=1)
}


@pytest.fixture(scope="module", params=CASES)
def run(request, tmp_path_factory):
    """A run on a table in which open questions and multiple choice alternate."""
    head, head_settings = CASES[request.param]
    questions, videos = naming_task(kinds=ALL_KINDS)
    questions += [replace(each, choices=("yak", *THINGS)) for each in questions]
    folder = tmp_path_factory.mktemp(request.param)
    fit(questions, videos, folder, head=head, epochs=2, head_settings=head_settings)
    return head, folder, questions, videos


def test_learns_what_the_video_shows_unless_it_is_blind(run):
    head, folder, questions, videos = run
    score = score_on("test", questions, videos, folder)["score"]
    assert score <= 25 if head in BLIND else score >= 90


def test_an_answer_lies_in_its_video_and_does_not_depend_on_its_batch(run):
    rng = np.random.default_rng(0)
    shapes = {"still": ([1], 0.0), "bare": ([2, 0], 0.5), "long": ([3, 1, 0, 2, 1], 2.0)}
    videos = {name: make_video(name, things, rng, ALL_KINDS, each) for name, (things, each) in shapes.items()}
    videos["bare"].streams["regions"] = regions_of(videos["bare"].times, [0] * 4, [], rng)
    videos["bare"].streams["events"].arrays["weights"] = np.zeros(0, np.float16)
    asked = [("", ()), ("what is it, " * 50, ()), ("What?", ("2", "a teddy bear", "?"))]
    questions = [Question(name, text, choices=choices) for name in videos for text, choices in asked]
    questions.append(Question("long", "What?", start=3.1, end=6.5))
    answerer = Answerer(run[1])
    for question, together in zip(questions, answerer.answer(questions, videos), strict=True):
        assert astuple(answerer.answer([question], videos)[0]) == pytest.approx(astuple(together), abs=1e-4)
        end = question.end or videos[question.video_id].duration
        assert (question.start or 0) <= together.start <= together.end <= end
        assert 0 < together.confidence <= 1


def test_question_only_reads_no_features(tmp_path):
    questions, videos = naming_task()
    meters = []
    for video in videos.values():
        arrays = video.streams["frames"].arrays
        meters.append(Metered(arrays["features"]))
        arrays["features"] = meters[-1]
    record = fit(questions, videos, tmp_path, head="question-only", epochs=1)
    score_on("test", questions, videos, tmp_path)
    assert not any(meter.rows_read for meter in meters)
    assert list(record.features) == ["events"]

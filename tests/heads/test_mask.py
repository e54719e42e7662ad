"""The prior mask, which any head can use."""

from dataclasses import replace

import numpy as np
import pytest

from tests.heads.synthetic import ask, fit, make_video
from vqa_pipe.heads.data.prior import Prior
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.manifests.questions import Question

ANSWERS = {
    "What color is it?": ("red", "blue"),
    "Is he happy?": ("yes", "no"),
    "Is he inside or outside?": ("inside", "outside"),
    "How is he posed?": ("standing", "sitting down"),
}
QUESTIONS = [
    Question("v", text, answers[n % 2], "train") for text, answers in ANSWERS.items() for n in range(20)
]


def allowed(text, questions=QUESTIONS):
    vocabulary = Vocabulary.learn(questions, (), HeadSettings(mask=True))
    return set(np.compress(Prior(vocabulary.prior, vocabulary.values).allowed(text), vocabulary.values))


def test_a_type_keeps_the_answers_that_training_gave_it():
    assert allowed("WHAT COLOR was the cat") == {"red", "blue"}
    assert allowed("is he tall") == {"yes", "no"}


def test_alternatives_are_never_removed():
    assert allowed("is he standing or sitting") == {"inside", "outside", "standing", "sitting down"}


@pytest.mark.parametrize("text", ["where is it?", "what color is it, red or blue?", "why not?", ""])
def test_unseen_and_rare_types_are_not_masked(text):
    assert len(allowed(text, [*QUESTIONS, Question("v", "Why not?", "no")])) == 8


@pytest.mark.parametrize("head", ["video-only", "prior-mask"])
def test_it_is_learnt_from_the_training_split_and_holds_when_answering(tmp_path, head):
    videos = {"v": make_video("v", [0], np.random.default_rng(0))}
    held_out = [Question("v", "What color is it?", "yes", split) for split in ("val", "test")]
    record = fit([*QUESTIONS, *held_out], videos, tmp_path, head=head, epochs=1, head_settings={"mask": True})
    assert [record.vocabulary.values[at] for at, _ in record.vocabulary.prior["what color"]] == [
        "blue",
        "red",
    ]
    for question, answer in zip(QUESTIONS, ask(tmp_path, QUESTIONS, videos), strict=True):
        assert answer in ANSWERS[question.text]
    assert ask(tmp_path, [replace(QUESTIONS[0], choices=("yes",))], videos) == ["yes"]

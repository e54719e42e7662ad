"""Roles and multiple choice."""

from dataclasses import replace

import numpy as np
import pytest

from tests.heads.synthetic import THINGS, ask, fit, make_video, naming_task, score_on, split_of
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.questions import Question


@pytest.mark.parametrize("head", ["timeline", "tsea"])
def test_roles_make_a_phrase_that_training_never_saw(tmp_path, head):
    rng = np.random.default_rng(0)
    actions, objects = ("opening", "turning on", "moving"), ("laptop", "microwave", "teddy bear")
    questions, videos = [], {}
    for number in range(90):
        name, action, thing = f"v{number}", number % 3, number // 3 % 3
        videos[name] = make_video(name, [thing], rng)
        videos[name].streams["motion"] = make_video(name, [action], rng, ("motion",)).streams["motion"]
        split = "test" if action == thing == 1 else "val" if number >= 72 else "train"
        phrase = f"{actions[action]} {objects[thing]}"
        questions.append(Question(name, "what happened?", phrase, split, format="envqa"))
    record = fit(questions, videos, tmp_path, head=head, epochs=5)
    assert record.vocabulary.roles["action"] == ["", "moving", "opening", "turning on"]
    assert record.metrics["validation_score"] == score_on("val", questions, videos, tmp_path)["score"] >= 90
    answers = ask(tmp_path, [each for each in questions if each.split == "test"], videos)
    assert answers.count("turning on microwave") >= 8


def test_an_order_role_is_answered_with_the_option_itself(tmp_path):
    _, videos = naming_task()
    text, options = "which happened first, moving cup or opening book?", ("moving cup", "opening book")
    questions = [Question(f"v{n}", text, options[n % 2], split_of(n), format="envqa") for n in range(40)]
    fit(questions, videos, tmp_path)
    assert ask(tmp_path, questions[:2], videos) == list(options)


@pytest.fixture(scope="module")
def chooser(tmp_path_factory):
    """A run whose choices are all different, so that none can be learnt by heart."""
    questions, videos = naming_task(80)
    questions = [
        replace(each, answer=f"{each.answer} no{n}", choices=tuple(f"{thing} no{n}" for thing in THINGS))
        for n, each in enumerate(questions)
    ]
    folder = tmp_path_factory.mktemp("chooser")
    fit(questions, videos, folder)
    return folder, questions, videos


def test_unseen_choices_are_scored_by_their_words(chooser):
    folder, questions, videos = chooser
    assert score_on("test", questions, videos, folder)["score"] >= 90


def test_the_order_of_choices_does_not_matter(chooser):
    folder, questions, videos = chooser
    questions = [*questions[:8], replace(questions[0], choices=("yak", "gnu"))]  # the last is a tie
    turned = [replace(each, choices=each.choices[::-1]) for each in questions]
    assert Answerer(folder).answer(turned, videos) == Answerer(folder).answer(questions, videos)


def test_a_run_of_choices_answers_a_question_without_any(chooser):
    folder, _, videos = chooser
    assert ask(folder, [Question("v1", "What is it?")], videos)[0].startswith("knife")


def test_the_order_of_words_in_a_choice_matters(tmp_path):
    questions, videos = naming_task()
    choices = ("dog bites man", "man bites dog")
    questions = [replace(each, choices=choices, answer=choices[n % 2]) for n, each in enumerate(questions)]
    fit(questions, videos, tmp_path, epochs=5)
    assert score_on("test", questions, videos, tmp_path)["score"] >= 85

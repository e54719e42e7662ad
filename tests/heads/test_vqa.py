"""The VQA paper's baselines, and training on datasets as they are downloaded."""

import json
from dataclasses import replace

import numpy as np
import pytest

import vqa_pipe
from tests.heads.synthetic import THINGS, ask, features_of, fit, make_video, naming_task, score_on
from tests.heads.test_contract import NARROW
from tests.running import cli
from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.questions import Question

VIDEOS = {"v": make_video("v", [0], np.random.default_rng(0))}


def repeated(*rows):
    return [Question("v", text, answer, "train") for text, answer, times in rows for _ in range(times)]


def test_priors_give_the_commonest_answer_overall_and_by_type(tmp_path):
    questions = repeated(("Is it red?", "yes", 30), ("How many cats?", "2", 15), ("How many dogs?", "3", 10))
    asked = [
        Question("v", "how many yaks"),
        Question("v", "why"),
        Question("v", "why", choices=("3", "2", "9")),
    ]
    for head, expected in {"commonest": ["yes", "yes", "2"], "type-prior": ["2", "yes", "2"]}.items():
        record = fit(questions, VIDEOS, tmp_path / head, head=head)
        assert ask(tmp_path / head, asked, VIDEOS) == expected
        assert len(record.metrics["history"]) == 1


def test_random_answers_are_even_and_follow_the_seed(tmp_path):
    questions = repeated(*((f"word{n}?", "abcd"[min(n, 3)], 1) for n in range(400)))
    answers = []
    for seed in (0, 1):
        fit(questions, VIDEOS, tmp_path / str(seed), head="random", seed=seed)
        answers.append(ask(tmp_path / str(seed), questions, VIDEOS))
    assert all(70 < answers[0].count(each) < 130 for each in "abcd")
    assert answers[0] != answers[1]


def test_the_neighbour_is_found_by_question_and_then_by_picture(tmp_path):
    questions, videos = naming_task()
    questions += [replace(each, text="Which letter begins it?", answer=each.answer[0]) for each in questions]
    fit(questions, videos, tmp_path, head="nearest")
    assert ask(tmp_path, [Question("v5", "which letter"), Question("v10", "what is")], videos) == [
        "k",
        THINGS[2],
    ]


def test_only_the_commonest_answers_are_kept(tmp_path):
    questions = repeated(("a?", "x", 9), ("b?", "y", 2), ("c?", "z", 5))
    record = fit(questions, VIDEOS, tmp_path, head="vqa-bow", head_settings=NARROW | {"max_answers": 2})
    assert record.vocabulary.answers == ["x", "z"]
    assert ask(tmp_path, [questions[0], questions[-1]], VIDEOS) == ["x", "z"]


def test_every_person_s_answer_is_learnt_from(tmp_path):
    """Nobody puts "cat" first, yet it is right most often."""
    people = [(first, "cat") for first in "abcdefgh"] + [("cat",)]
    questions = [Question("v", "What?", each[0], "train", answers=each) for each in people]
    fit([*questions, questions[0]], VIDEOS, tmp_path, head="question-only")
    assert ask(tmp_path, questions[:1], VIDEOS) == ["cat"]


@pytest.mark.parametrize("head", ["vqa-bow", "vqa-deeper"])
@pytest.mark.parametrize(("inputs", "sees"), [({"image": False}, False), ({"question": False}, True)])
def test_the_question_or_the_image_can_be_left_out(tmp_path, head, inputs, sees):
    questions, videos = naming_task()
    fit(questions, videos, tmp_path, head=head, head_settings=NARROW | inputs)
    assert score_on("test", questions, videos, tmp_path)["score"] == (100 if sees else 25)


def test_captions_must_exist(tmp_path):
    with pytest.raises(VqaPipeError, match="no training question has a caption"):
        fit(*naming_task(), tmp_path, head="vqa-bow", head_settings={"captions": True})


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """VQA's layout with COCO's captions, and a store of its pictures."""
    folder, rng = tmp_path_factory.mktemp("download"), np.random.default_rng(0)
    (folder / "vqa").mkdir()
    for subtype, images in {"train2014": range(16), "val2014": range(16, 24)}.items():
        (folder / "pictures" / subtype).mkdir(parents=True)
        for n in images:
            arrays = {"x": features_of([n % 4], rng), "bbox": [[2.0, 2, 8, 8]], "image_w": 10, "image_h": 10}
            np.savez(folder / "pictures" / subtype / f"COCO_{subtype}_{n:012}.npz", **arrays)
        ids = [{"question_id": n, "image_id": n} for n in images]
        things = [(each, THINGS[each["image_id"] % 4]) for each in ids]
        files = {
            f"OpenEnded_mscoco_{subtype}_questions": {
                "questions": [each | {"question": "What?"} for each in ids]
            },
            f"mscoco_{subtype}_annotations": {
                "annotations": [each | {"answers": [{"answer": thing}] * 10} for each, thing in things]
            },
            f"captions_{subtype}": {
                "annotations": [each | {"caption": f"A {thing}."} for each, thing in things]
            },
        }
        for name, content in files.items():
            (folder / "vqa" / f"{name}.json").write_text(json.dumps(content | {"data_subtype": subtype}))
    vqa_pipe.import_features(folder / "pictures", folder / "store", model="made-up")
    vqa_pipe.segment(folder / "store", method="windows")
    return folder


def train_and_score(download, run, *options, **settings):
    settings = [
        word
        for pair in (NARROW | {"hidden": 32} | settings).items()
        for word in ("--set", "{}={}".format(*pair))
    ]
    cli(
        "train",
        download / "vqa",
        "--out",
        run,
        "--head",
        "vqa-lstm",
        "--epochs",
        2,
        "--learning-rate",
        0.01,
        *options,
        *settings,
    )
    return json.loads(cli("evaluate", download / "vqa", "--run", run, "--json", *options).stdout)


def test_a_download_finds_its_pictures_and_gets_its_official_metric(download, tmp_path):
    result = train_and_score(download, tmp_path, "--store", download / "store")
    assert (result["score"], result["split"], result["metric"]) == (
        100,
        "val",
        "consensus accuracy, 2021 rules",
    )


def test_a_head_that_reads_only_text_needs_no_store(download, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert train_and_score(download, "run", image=False, captions=True)["score"] == 100
    assert vqa_pipe.ask("run", "any", "What?").text in THINGS
    assert "there is no store" in cli("train", download / "vqa", "--out", "other").stderr

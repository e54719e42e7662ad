import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.heads.conftest import ALL_KINDS
from tests.heads.synthetic import make_video
from vqa_pipe.errors import MissingStreamError, VqaPipeError
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.run import read_run
from vqa_pipe.manifests.questions import Question


def test_answers_come_in_order_with_none_for_missing_videos(trained):
    folder, _, videos = trained
    questions = [Question(name, "What is it?") for name in ("v3", "absent", "v0", "v3")]
    answers = Answerer(folder).answer(questions, videos)
    assert [each and each.text for each in answers] == ["sink", None, "cup", "sink"]
    assert Answerer(folder).answer(questions, {}) == [None] * 4


def test_a_run_that_never_saw_choices_answers_among_them(trained):
    folder, questions, videos = trained
    options = [("Sink", "CUP"), ("yak", "cup"), ("yak",)]
    answers = Answerer(folder).answer([replace(questions[0], choices=each) for each in options], videos)
    assert [each.text for each in answers] == ["CUP", "cup", "yak"]
    assert answers[2].confidence == 1


def test_videos_that_do_not_fit_the_run(trained):
    folder, questions, _ = trained
    video = make_video("v0", [0], np.random.default_rng(0), ALL_KINDS)
    del video.streams["events"]
    with pytest.raises(MissingStreamError, match="vqa-pipe segment"):
        Answerer(folder).answer(questions, {"v0": video})
    video.streams["frames"].arrays["features"] = np.zeros((4, 7))
    with pytest.raises(VqaPipeError, match=r"7-d frames .* 16-d"):
        Answerer(folder).answer(questions, {"v0": video})


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "moved")


def test_a_run_can_move_and_names_no_path(trained, copy):
    folder, questions, videos = trained
    assert sorted(path.name for path in copy.iterdir()) == ["run.json", "weights.safetensors"]
    assert str(folder.parent) not in (copy / "run.json").read_text()
    assert read_run(copy) == read_run(folder)
    assert Answerer(copy).answer(questions, videos) == Answerer(folder).answer(questions, videos)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", None, "not a run: it has no run.json"),
        ("run.json", b'{"format": "vqa', "damaged: run.json is not valid JSON"),
        ("run.json", b"[1, 2]", "not a run: vqa-pipe did not write"),
        ("weights.safetensors", None, "damaged: cannot read weights"),
        ("weights.safetensors", b"other", "damaged: .* checksum"),
    ],
)
def test_damaged_files(copy, name, content, message):
    (copy / name).unlink()
    if content:
        (copy / name).write_bytes(content)
    with pytest.raises(VqaPipeError, match=message):
        read_run(copy)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda run: run.update(version=2), "version 2.*upgrade"),
        (lambda run: run.pop("vocabulary"), "damaged"),
        (lambda run: run.update(settings=None), "damaged"),
        (lambda run: run["vocabulary"]["answers"].pop(), "damaged: its weights do not fit"),
        (lambda run: run["settings"].update(head="later"), "cannot use .* unknown head"),
        (lambda run: run["settings"]["head_settings"].update(later=1), "cannot use .* no such setting"),
    ],
)
def test_records_that_cannot_be_used(copy, edit, message):
    run = json.loads((copy / "run.json").read_text())
    edit(run)
    (copy / "run.json").write_text(json.dumps(run))
    with pytest.raises(VqaPipeError, match=message):
        Answerer(copy)


def test_answering_leaves_the_callers_random_numbers_alone(trained):
    folder, questions, videos = trained
    before = torch.get_rng_state()
    Answerer(folder).answer(questions[:1], videos)
    assert torch.equal(torch.get_rng_state(), before)

"""What each input adds to ROCK, and the baselines. The BERT here is tiny and untrained."""

from dataclasses import replace

import pytest
import safetensors.torch

from tests.heads.synthetic import THINGS, ask, contents, fit, naming_task, score_on
from tests.rock.parts import save_tiny_bert
from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.questions import Question

NOTHING = {"knowledge": "none", "image": False, "concepts": False}


def choosing(column=None):
    """Every question is the same, so only the video, or the answer's name in `column`, tells them apart."""
    questions, videos = naming_task(kinds=("frames", "regions"))
    cells = ({column: each.answer} if column else {} for each in questions)
    return [
        replace(each, choices=THINGS, columns=row) for each, row in zip(questions, cells, strict=True)
    ], videos


@pytest.mark.parametrize(
    ("column", "given", "helps"),
    [
        (None, {"image": True}, True),
        (None, {"concepts": True}, True),
        ("faces", {}, True),
        ("caption", {}, True),
        ("subtitle", {"vision": False}, True),
        ("reason", {"knowledge": "true"}, True),
        ("reason", {}, False),
        ("caption", {"image": True, "concepts": True, "vision": False}, False),
        ("faces", {"vision": False}, False),
    ],
)
def test_each_input_alone_changes_the_answer_unless_it_is_off(tmp_path, tiny, column, given, helps):
    questions, videos = choosing(column)
    fit(questions, videos, tmp_path, head="rock", epochs=2, head_settings=tiny | NOTHING | given)
    score = score_on("test", questions, videos, tmp_path)["score"]
    assert score >= 85 if helps else score <= 25


def test_an_answer_does_not_depend_on_its_batch_and_long_input_is_cut(tmp_path, tiny):
    questions, videos = choosing("reason")
    fit(questions, videos, tmp_path, head="rock", epochs=1, head_settings=tiny | {"max_tokens": 16})
    long = {"subtitle": "red " * 900, "faces": "cup|sink|cup"}
    questions = [
        questions[0],
        Question("v1", "what " * 900, choices=("cup " * 900, "\u200b", "?"), columns=long),
    ]
    answerer = Answerer(tmp_path)
    for question, together in zip(questions, answerer.answer(questions, videos), strict=True):
        (alone,) = answerer.answer([question], videos)
        assert replace(together, confidence=pytest.approx(together.confidence, abs=1e-4)) == alone


def test_tuned_layers_learn_and_resume_exactly(tmp_path, tiny):
    questions, videos = choosing("subtitle")
    given = tiny | NOTHING | {"tuned_layers": 1, "min_steps": 1}
    options = {"head": "rock", "epochs": 2, "batch_size": 6, "head_settings": given}

    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(questions, videos, tmp_path / "stopped", on_epoch=stop, **options)
    for name in ("stopped", "whole"):
        fit(questions, videos, tmp_path / name, **options)
    assert contents(tmp_path / "stopped") == contents(tmp_path / "whole")
    weights = safetensors.torch.load_file(tmp_path / "whole" / "weights.safetensors")
    assert weights["changes.0"].any()
    assert score_on("test", questions, videos, tmp_path / "whole")["score"] >= 85


def test_the_models_and_the_knowledge_are_pinned(tmp_path, tiny):
    questions, videos = choosing("reason")
    options = {
        "head": "rock",
        "epochs": 1,
        "head_settings": tiny | {"reader": save_tiny_bert(tmp_path / "bert")},
    }
    fit(questions, videos, tmp_path / "run", **options)
    with pytest.raises(VqaPipeError, match="other knowledge"):
        fit(
            [replace(each, columns={"reason": "red"}) for each in questions],
            videos,
            tmp_path / "run",
            **options,
        )
    save_tiny_bert(tmp_path / "bert", seed=1)
    with pytest.raises(VqaPipeError, match=r"the reader .* has other weights"):
        Answerer(tmp_path / "run")


@pytest.mark.parametrize(
    ("choices", "given", "message"),
    [
        ((), {}, "multiple choice only"),
        (THINGS, {}, "no `reason` column"),
        (THINGS, {"knowledge": "absent.txt"}, "absent.txt does not exist"),
        (THINGS, {"knowledge": "none", "tuned_layers": 3}, "the reader has 2 layers"),
    ],
)
def test_slips_are_caught_before_anything_is_written(tmp_path, tiny, choices, given, message):
    questions, videos = naming_task()
    questions = [replace(each, choices=choices) for each in questions]
    with pytest.raises(VqaPipeError, match=message):
        fit(questions, videos, tmp_path / "run", head="rock", head_settings=tiny | given)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("rock-longest", "red red cup"),
        ("rock-shortest", "knife"),
        ("rock-similarity", "what sink"),
        ("rock-tfidf", "teddy bear"),
        ("rock-lstm", "teddy bear"),
    ],
)
def test_baselines(tmp_path, tiny, head, expected):
    questions, videos = naming_task()
    choices = ("red red cup", "knife", "what sink", "teddy bear")
    pairs = [("what sink", "teddy bear"), ("who", "knife")]
    questions = [replace(each, text=q, answer=a, choices=choices) for each in questions for q, a in pairs]
    given = {"embedder": tiny["embedder"]} if head == "rock-similarity" else {}
    fit(questions, videos, tmp_path, head=head, epochs=2, head_settings=given)
    assert (
        ask(tmp_path, [questions[0], replace(questions[0], choices=choices[::-1])], videos) == [expected] * 2
    )
    if head in ("rock-tfidf", "rock-lstm"):
        assert score_on("test", questions, videos, tmp_path)["score"] == 100

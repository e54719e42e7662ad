import json
from pathlib import Path

import pytest

import vqa_pipe
from tests.datasets.downloads import unpack
from tests.running import cli
from vqa_pipe.heads.scoring.consensus import accuracy_2016, accuracy_2021
from vqa_pipe.heads.scoring.metrics import question_score
from vqa_pipe.manifests.question import Question


@pytest.mark.parametrize(("agreeing", "score"), [*enumerate([0, 0.3, 0.6, 0.9, 1, 1])])
def test_consensus_leaves_each_person_out(agreeing, score):
    answers = ("cat",) * agreeing + ("dog",) * (10 - agreeing)
    assert question_score(Question("v", "q", "dog", format="vqa", answers=answers), "cat") == score


@pytest.mark.parametrize(
    ("prediction", "human", "new", "old"),
    [
        ("The Cat.\n", "cat", 1, 1),
        ("two", "2", 1, 1),
        ("2", "two", 1, 0),
        ("none", "0", 1, 1),
        ("t-shirt", "t shirt", 1, 1),
        ("t-shirt - red", "tshirt red", 1, 1),
        ("1,000-x", "1000x", 1, 1),
        ("15", "1.5", 0, 0),
        ("1030", "10:30", 0, 0),
        ("dont", "don't", 1, 1),
        ("couldnt've", "couldn't've", 1, 1),
        ("im", "i'm", 0, 0),
        ("somebody'd", "somebodyd", 1, 1),
        ("no" + "." * 33, "no", 0, 0),
    ],
)
def test_vqa_normalisation(prediction, human, new, old):
    answers = [human] * 9 + ["other"]
    assert (accuracy_2021(prediction, answers), accuracy_2016(prediction, answers)) == (new, old)


def test_the_rules_differ_where_people_agree():
    assert (accuracy_2021("Yes", ["yes"] * 10), accuracy_2016("Yes", ["yes"] * 10)) == (0, 1)
    assert (accuracy_2021("t-shirt", ["t-shirt"] * 10), accuracy_2016("t-shirt", ["t-shirt"] * 10)) == (1, 0)


@pytest.mark.parametrize(
    ("format", "given", "score", "saved"),
    [
        ("vqa", [{"question_id": 8000, "answer": "Eel"}, {"question_id": 7000, "answer": "cat"}], 80, None),
        (
            "zjb",
            "ZJL9" + "".join(f",what is pet {n},{a}" for n, a in enumerate(["dog", "cat", *"xyz"])),
            40,
            ".txt",
        ),
        ("daquar", "cat, dog\neel, dog", 50, ".txt"),
        (
            "nextqa",
            {"41_0": {"prediction": 0, "answer": 0}, "42_0": {"prediction": 1, "answer": 4}},
            50,
            ".json",
        ),
        ("nextqa-open", {"41": {"0": "to nap"}, "42": {"0": "yes"}}, 50, ".json"),
        ("tvqa", {"0": 1, "1": 1}, 50, ".json"),
    ],
)
def test_official_files_are_scored_and_written_alike(write, format, given, score, saved):
    qa, is_text = unpack(write, format), isinstance(given, str)
    file = write("given.txt", given) if is_text else write("given.json", json.dumps(given))
    result = vqa_pipe.evaluate(qa, predictions=file, save_predictions=saved and f"saved{saved}")
    assert result["score"] == pytest.approx(score)
    if saved:
        text = Path(f"saved{saved}").read_text()
        assert (text.rstrip() if is_text else json.loads(text)) == given


@pytest.mark.parametrize(
    ("format", "name", "given", "message"),
    [
        (
            "vqa-mc",
            "p.json",
            '[{"question_id": 7000, "answer": "1"}]',
            "item 1: '1' is not one of the choices",
        ),
        ("nextqa", "p.json", '{"41_0": {"prediction": 5}}', "item 1: '5' is not a choice's position"),
        ("nextqa", "p.json", '{"41_0": {"prediction": 1}, "42_0": 1}', "'42_0' must hold an object"),
        ("zjb", "p.txt", "ZJL9,what is pet 0,cat", "line 1: 3 fields instead of 11"),
        ("daquar", "p.txt", "cat\n", "1 predictions for 2 questions"),
    ],
)
def test_bad_predictions_are_refused(write, format, name, given, message):
    result = cli("evaluate", unpack(write, format), "--predictions", write(name, given))
    assert result.exit_code == 1 and message in result.stderr


def test_nextqa_groups(write):
    given = write("p.json", '{"41_0": {"prediction": 0}, "42_0": {"prediction": 0}}')
    output = cli("evaluate", unpack(write, "nextqa"), "--predictions", given).stdout
    assert (
        "By group\n  100.00  causal (1)\n    0.00  temporal (1)\nBy type\n  100.00  CW (1)\n    0.00  TN"
        in output
    )


@pytest.mark.parametrize(
    ("given", "error"), [("3\n7", 5), ("2.5\n10", 0.125), ("many\n10", 50), ("nan\n10", 50)]
)
def test_counts_are_scored_by_squared_error(write, given, error):
    qa, file = unpack(write, "tgif-count"), write("p.csv", f"prediction\n{given}")
    result = vqa_pipe.evaluate(qa, predictions=file)
    assert (result["mean_squared_error"], result["score"]) == pytest.approx((error, 100 - error))
    assert f"Mean squared error {error:.2f}" in cli("evaluate", qa, "--predictions", file).stdout

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import vqa_pipe
from tests.running import cli

CUT, WHOLE = "FloorPlan1_physics_34_1Step_02", "FloorPlan2_physics_37"
QA = """video_id,question,answer,split,Camera
a,q,x,train,head
b,q,y,test,head
c,q,z,test,chest
d,q,z,test,
"""


def write_json(file, document):
    Path(file).write_text(json.dumps(document))


def asked(video_id, answer, kind="QueryEvent", text="what happened"):
    ids = {"question_id": f"{video_id}_{kind}", "video_id": video_id}
    return ids | {"question": text, "answer": answer, "question_type": kind}


@pytest.fixture
def envqa():
    write_json("train_full_question.json", [asked("FloorPlan1_physics_01", "yes")])
    write_json(
        "test_full_question.json", [asked(CUT, "moving vase to side table"), asked(WHOLE, "breaking vase")]
    )
    write_json("all_instructions.json", {WHOLE: ["find vase"] * 10})


@pytest.mark.parametrize("qa", [".", "test_full_question.json"])
@pytest.mark.parametrize(
    "answer",
    [
        "throwing vase",
        {"action": "throwing", "subjects": "vase", "prep": "NONE"},
        ["throwing", "vase", *["NONE"] * 6],
    ],
)
def test_official_predictions_in_each_form(envqa, qa, answer):
    given = {f"{CUT}_QueryEvent": "moving vase to side table", f"{WHOLE}_QueryEvent": answer}
    write_json("given.json", [{"question_id": key, "answer": each} for key, each in given.items()])
    result = vqa_pipe.evaluate(qa, predictions="given.json", save_predictions="saved.json")

    def scores(key):
        return [(name, group["score"]) for name, group in result[key].items()]

    assert (result["score"], result["metric"]) == (75, "role overlap")
    assert scores("by_role") == [("action", 50), ("subjects", 100), ("prep", 100), ("objects", 100)]
    assert scores("by_room") == [("seen", 100), ("unseen", 50)]
    assert scores("by_events") == [("1", 100), ("10", 50)]
    assert result["events_from"] == {"ids": 1, "all_instructions.json": 1}
    assert vqa_pipe.evaluate(qa, predictions="saved.json") == result


def test_a_missing_order_prediction_is_wrong():
    order = asked(WHOLE, "b", "QueryOrder", "which happened first, a or b")
    write_json("test_full_question.json", [order, asked(CUT, "3")])
    write_json("given.json", [{"question_id": f"{CUT}_QueryEvent", "answer": {"number": 3}}])
    output = cli("evaluate", ".", "--predictions", "given.json").stdout
    assert "Score 50.00 on 2 questions" in output and "no prediction: 1 question" in output


@pytest.mark.parametrize(
    ("answer", "message"), [(["a"], "a list of 1 roles"), ({"object": "cup"}, "unknown role 'object'")]
)
def test_bad_roles_are_named(envqa, answer, message):
    write_json("given.json", [{"question_id": f"{CUT}_QueryEvent", "answer": answer}])
    assert f"given.json, item 1: {message}" in cli("evaluate", ".", "--predictions", "given.json").stderr


@pytest.mark.parametrize("given", ["y\nz\nno", "x\ny\nz\nno"])
def test_a_file_covers_the_split_or_the_table(given):
    Path("qa.csv").write_text(QA)
    Path("given.csv").write_text(f"prediction\n{given}\n")
    result = json.loads(
        cli("evaluate", "qa.csv", "--predictions", "given.csv", "--by", "camera", "--json").stdout
    )
    assert next(iter(result)) == "score" and result["score"] == pytest.approx(200 / 3)
    by_camera = {name: group["score"] for name, group in result["by"]["camera"].items()}
    assert by_camera == {"": 0, "chest": 100, "head": 100}


def test_a_file_without_rows_is_refused():
    Path("qa.csv").write_text(QA)
    Path("given.csv").write_text("video_id,question,prediction\n")
    assert "no predictions" in cli("evaluate", "qa.csv", "--predictions", "given.csv").stderr


def test_the_interval_resamples_recordings():
    def interval(recording_of, **options):
        rows = "".join(f"v{n},q,{'yes' if n < 50 else 'no'},{recording_of(n)}\n" for n in range(100))
        Path("qa.csv").write_text("video_id,question,answer,recording\n" + rows)
        return vqa_pipe.evaluate("qa.csv", predictions="given.csv", **options)["interval"]

    Path("given.csv").write_text("prediction\n" + "yes\n" * 100)
    assert interval(str) == interval(str) == pytest.approx([40.2, 59.8], abs=1.5)  # as the binomial gives
    assert interval(lambda n: n // 50) == [0, 100]
    assert interval(lambda n: "one") is None


@pytest.mark.parametrize("file", ["saved.csv", "saved.tsv", "saved.json", "saved.jsonl"])
def test_saved_predictions_read_back_and_hold_no_formula(file):
    answers = ["=1+1", "-5", "'@quoted", 'a, "b"; =c']
    questions = [{"video_id": f"+{n}", "question": "@what"} for n in range(4)]
    write_json("blind.json", questions)
    write_json(
        "qa.json", [each | {"answer": answer} for each, answer in zip(questions, answers, strict=True)]
    )
    saved = vqa_pipe.evaluate("blind.json", predictions="qa.json", save_predictions=file)
    assert (saved["score"], saved["without_answer"]) == (None, 4)
    assert vqa_pipe.evaluate("qa.json", predictions=file)["score"] == 100
    if file == "saved.csv":
        rows = csv.reader(Path(file).read_text().splitlines())
        assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "colour"], "no column 'colour'; they have video_id, question, answer, split, camera"),
        (["--split", "val"], "its splits are test, train"),
        (["--save-predictions", "qa.csv"], "would overwrite"),
        (["--save-predictions", "out.xlsx"], "needs a local .csv"),
        (["--save-predictions", "nowhere/out.csv"], "cannot write"),
    ],
)
def test_bad_usage(options, message):
    Path("qa.csv").write_text(QA)
    result = cli("evaluate", "qa.csv", "--predictions", "qa.csv", *options)
    assert result.exit_code == 2 and message in result.stderr


def test_scoring_a_file_needs_no_torch(envqa):
    script = (
        "import sys, vqa_pipe.cli; result = vqa_pipe.evaluate('.', predictions='test_full_question.json');"
        "print(result['score'], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["100.0", "False"]

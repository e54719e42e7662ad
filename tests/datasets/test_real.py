"""Published files, against their authors' counts and their own evaluators."""

import json

import pytest

import vqa_pipe
from vqa_pipe.heads.scoring.metrics import METRICS
from vqa_pipe.manifests.predictions import read_predictions, write_predictions
from vqa_pipe.manifests.questions import read_question_set, read_questions


@pytest.fixture
def annotations(data):
    return data / "annotations"


def rounded(groups):
    return {name: round(group["score"], 2) for name, group in groups.items()}


@pytest.mark.parametrize(
    ("path", "format", "count"),
    [
        ("annotations/zjb/test.txt", "zjb", 834 * 5),
        ("annotations/nextqa", "nextqa", 4996),
        ("annotations/msvdqa", "msvd", 6415),
        ("annotations/tgifqa", "tgif-action", 20471 + 2274),
        ("annotations/vqa/v2_fixture", "vqa", 3),
        ("annotations/vqa/v2_subset60k/vqa_questions_test.json.gz", "vqa", 2962),
        ("daquar/qa.csv", "table", 12468),
        ("actions/qa.csv", "table", 402),
    ],
)
def test_counts(data, path, format, count):
    found = read_question_set(data / path)
    assert (len(found.questions), found.questions[0].format, found.malformed) == (count, format, [])


def test_zjb_has_seven_shifted_rows(annotations):
    result = vqa_pipe.stats(annotations / "zjb/train.txt")
    assert (result["questions"], result["videos"], result["question_words"]["max"]) == (16625, 3325, 19)
    assert round(result["answers"]["coverage"]["1000"], 1) == 86.8
    lines = (annotations / "zjb/train.txt").read_text().splitlines()
    numbers = [int(each.partition(", line ")[2].partition(":")[0]) for each in result["malformed"]]
    reported = {lines[number - 1].partition(",")[0] for number in numbers}
    assert reported == {f"ZJL{n}" for n in (448, 458, 1774, 2531, 2557, 3127, 3517)}


def test_a_zjb_submission_is_written_back_as_it_was(annotations, tmp_path):
    submitted, questions = (
        annotations / "zjb/submit_2018-09-17.txt",
        read_questions(annotations / "zjb/test.txt"),
    )
    write_predictions("saved.txt", questions, read_predictions(submitted, questions))
    assert (tmp_path / "saved.txt").read_text() == submitted.read_text()


def test_vqa_agrees_with_both_official_evaluators(annotations):
    qa, file = annotations / "vqa/v2_subset60k", annotations / "vqa/oracle/synthetic_predictions_test.json"
    questions, result = read_questions(qa), vqa_pipe.evaluate(qa, predictions=file)
    answered = list(zip(questions, read_predictions(file, questions), strict=True))
    assert (round(result["score"], 2), rounded(result["by_rules"])) == (71.24, {"2021": 71.24, "2016": 80.72})
    for rules, official in json.loads(file.with_name("official_scores_test.json").read_text()).items():
        metric, ours = METRICS["vqa"].versions[rules], result["by_rules"][rules]
        scores = {each.question_id: round(100 * metric.score(each, given), 2) for each, given in answered}
        assert scores == official["per_question"]
        assert rounded(ours["by_answer_type"]) == official["accuracy"]["perAnswerType"]
        assert rounded(ours["by_type"]) == official["accuracy"]["perQuestionType"]


def test_nextqa_gives_the_published_scores(annotations, tmp_path):
    file = annotations / "nextqa/predictions/HGA-bert-ft-h256-val.json"
    result = vqa_pipe.evaluate(
        annotations / "nextqa/val.csv", predictions=file, save_predictions="saved.json"
    )
    assert round(result["score"], 2) == 49.74
    assert rounded(result["by_group"]) == {"causal": 46.26, "temporal": 50.74, "descriptive": 59.33}
    assert json.loads((tmp_path / "saved.json").read_text()) == json.loads(file.read_text())

"""What holds for every dataset."""

import subprocess
import sys
from pathlib import Path

import pytest

import vqa_pipe
from tests.datasets.downloads import DOWNLOADS, unpack
from tests.running import cli
from vqa_pipe.heads.scoring.metrics import question_score
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.matching import find_videos
from vqa_pipe.manifests.predictions import read_predictions, write_predictions
from vqa_pipe.manifests.questions import read_questions

every_dataset = pytest.mark.parametrize("format", DOWNLOADS)


def test_every_dataset_has_a_download():
    assert DATASETS.keys() - DOWNLOADS.keys() == {"table", "envqa"}


@every_dataset
def test_a_file_or_its_folder_is_recognised(folder_of, format):
    files, answers, _ = DOWNLOADS[format]
    folder = folder_of(**files)
    questions = read_questions(f"{folder}/{next(iter(files))}")
    assert [(each.format, each.answer) for each in questions] == [(format, answer) for answer in answers]
    assert all(each.split for each in questions)
    assert read_questions(folder) == read_questions(folder, format) == questions


@every_dataset
def test_questions_find_their_videos(write, format):
    questions, stored = read_questions(unpack(write, format)), DOWNLOADS[format].stored_as
    lookalikes = [f"{each}0" for each in stored] + [each.replace("/", "/x") for each in stored]
    found = find_videos(questions, {*stored, *lookalikes})
    assert [each.video_id for each in found] == stored
    assert find_videos(found, set(stored)) == found
    assert find_videos(questions, lookalikes) == questions
    with pytest.raises(vqa_pipe.VqaPipeError, match=r"could be '.*' or '.*'"):
        find_videos(questions, [f"a/{stored[0]}", f"b/{stored[0]}"])


@every_dataset
def test_predictions_are_written_and_read_back(write, format):
    questions = read_questions(unpack(write, format))
    given = [None, *(each.answer for each in questions[1:])]
    submission = DATASETS[format].submission
    file = f"saved{submission.suffix if submission else '.csv'}"
    write_predictions(file, questions, given)
    assert read_predictions(file, questions) == given
    scores = list(map(question_score, questions, given))
    assert scores == [0] + [1] * len(given[1:])
    assert vqa_pipe.evaluate(".", predictions=file)["score"] == pytest.approx(100 * sum(scores) / len(scores))


@every_dataset
def test_a_table_of_predictions_serves_any_dataset(write, format):
    qa = unpack(write, format)
    rows = (f'{each.video_id},{each.text},"{each.answer}"\n' for each in read_questions(qa))
    Path("given.csv").write_text("video_id,question,prediction\n" + "".join(rows))
    assert "Score 100.00" in cli("evaluate", qa, "--predictions", "given.csv").stdout
    assert f"({format})" in cli("stats", qa).stdout


def test_scoring_and_statistics_need_no_torch(write):
    unpack(write, "vqa")
    write("given.json", '[{"question_id": 7000, "answer": "cat"}]')
    script = (
        "import sys, vqa_pipe.cli; vqa_pipe.stats('.');"
        "print(vqa_pipe.evaluate('.', predictions='given.json')['score'], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["50.0", "False"]

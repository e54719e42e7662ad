import json
import pickle

import pytest

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.questions import read_questions

CUT = "FloorPlan325_physics_34_1Step_02"


def listed(video_id=CUT, answers=("yes",)):
    question = {"video_id": video_id, "question": "is it?", "question_type": "QueryState"}
    return json.dumps(
        [question | {"question_id": f"{video_id}_{n}", "answer": a} for n, a in enumerate(answers)]
    )


def test_a_folder_of_question_files(folder_of):
    files = {"train_full_question.json": listed(), "test_full_question.json": listed(answers=("no", ""))}
    questions = read_questions(folder_of(**files))
    assert [(each.split, each.answer) for each in questions] == [
        ("train", "yes"),
        ("test", "no"),
        ("test", ""),
    ]
    assert {(each.format, each.recording) for each in questions} == {("envqa", "FloorPlan325_physics_34")}


@pytest.mark.parametrize(
    ("name", "video_id", "asked", "format", "split"),
    [
        ("my_val.json", CUT, None, "envqa", "val"),
        ("latest.json", CUT, None, "envqa", None),
        ("val_full_question.json", "a", None, "envqa", "val"),
        ("val.json", "a", None, "table", None),
        ("val.json", "a", "envqa", "envqa", "val"),
        ("val_full_question.json", CUT, "table", "table", None),
    ],
)
def test_the_format_is_recognised_unless_given(write, name, video_id, asked, format, split):
    (question,) = read_questions(write(name, listed(video_id)), format=asked)
    assert (question.format, question.split) == (format, split)


def test_times_and_other_columns(write):
    header = "video_id,question,answer,Start Time,end,Camera Kind\n"
    first, second = read_questions(write("qa.csv", header + "v,why?,a,1.5,00:01:00.5,head\nv,who?,b,,,\n"))
    assert (first.start, first.end, first.columns) == (1.5, 60.5, {"camera_kind": "head"})
    assert (second.start, second.end) == (None, None)
    assert pickle.loads(pickle.dumps(first)).columns == first.columns
    with pytest.raises(VqaPipeError, match="line 2: the end, 1, is not after the start"):
        read_questions(write("qa.csv", header + "v,why?,a,2,1,\n"))

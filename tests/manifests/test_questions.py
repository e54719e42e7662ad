import json
import random

import pytest

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.predictions import read_predictions
from vqa_pipe.manifests.questions import Question, read_questions

QA = "video_id,question,answer"


def test_every_column(folder_of):
    text = (
        "Video ID;Question;Answer;Split;Type;Recording;Question ID\n"
        "007;how\xa0many  cups?;02;Validation;count;r1;q1\nNA;who?;None;TRAINING;;;\nb;why?;;;;;"
    )
    assert read_questions(folder_of(**{"qa.csv": text}) + "/qa.csv") == [
        Question("007", "how many cups?", "02", "val", "count", (), "r1", "q1"),
        Question("NA", "who?", "None", "train"),
        Question("b", "why?"),
    ]


@pytest.mark.parametrize(
    "spell", [str, lambda n: str(n + 1), "ABC".__getitem__, ["Cat", "dog", "eel"].__getitem__]
)
@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("choice1,choice2,choice3", "cat,dog,eel"),
        ("a3,a1,a2,a4", "eel,cat,dog,"),
        ("Option A,Option B,Option C", "cat,dog,eel"),
        ("A,B,C", "cat,dog,eel"),
        ("choices", "cat | dog | eel"),
        ("choices", '"[""cat"", ""dog"", ""eel""]"'),
        ("options", "\"['cat', 'dog', 'eel']\""),
    ],
)
def test_the_answer_is_the_choices_text(write, columns, cells, spell):
    rows = [f"v,which?,{spell(position)},{cells}" for position in range(3)]
    questions = read_questions(write("qa.csv", "\n".join([f"{QA},{columns}", *rows])))
    assert [each.answer for each in questions] == ["cat", "dog", "eel"]
    assert {each.choices for each in questions} == {("cat", "dog", "eel")}


def test_positions_are_told_from_choices_that_are_numbers(write):
    rng = random.Random(0)
    choices = [rng.sample(range(6), 4) for _ in range(40)]
    right = [rng.randrange(4) for _ in choices]
    texts = [each[at] for each, at in zip(choices, right, strict=True)]
    for answers in (texts, right, [at + 1 for at in right]):
        records = [
            {"video_id": "v", "question": "how many?", "answer": answer, "choices": each}
            for answer, each in zip(answers, choices, strict=True)
        ]
        questions = read_questions(write("qa.json", json.dumps(records)))
        assert [each.answer for each in questions] == list(map(str, texts))


def test_columns_from_a0_count_from_zero_and_blanks_keep_their_place(write):
    questions = read_questions(write("qa.csv", f"{QA},a0,a1,a2\nv,which?,2,cat,,eel\nv,how many?,2,,,"))
    assert [(each.answer, each.choices) for each in questions] == [("eel", ("cat", "eel")), ("2", ())]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video_id,question\nv,q", "no column 'answer'"),
        (QA, "no questions"),
        (f"{QA}\nv,,a", "line 2: the 'question' cell is empty"),
        (f"{QA},split\nv,q,a,holdout", "line 2: unknown split 'holdout'"),
        (f"{QA},choices\nv,q,cat,cat|dog\nv,q,eel,cat|dog", "line 3: the answer 'eel' is none of"),
        (f"{QA},choices\nv,q,1,cat|dog", "line 2: '1' may count the choices from 0 or from 1"),
        (f"{QA},choices\nv,q,cat,['cat' 'dog']", "line 2: cannot read two or more choices"),
    ],
)
def test_a_bad_table_is_refused(write, text, message):
    with pytest.raises(VqaPipeError, match=message):
        read_questions(write("qa.csv", text))


QUESTIONS = [Question(f"v{n // 2}", f"question {n % 2}?", question_id=f"q{n}") for n in range(8)]


@pytest.mark.parametrize("keys", [["question_id"], ["video_id", "question"], ["video_id", "question_id"]])
def test_predictions_match_in_any_order_and_with_gaps(write, keys):
    for seed in range(10):
        kept = random.Random(seed).sample(QUESTIONS, 5)
        rows = [
            {"video_id": each.video_id, "question": each.text.upper(), "question_id": each.question_id}
            for each in [*kept, Question("other", "other?", question_id="other")]
        ]
        records = [{key: row[key] for key in keys} | {"prediction": row["question_id"]} for row in rows]
        predictions = read_predictions(write("p.json", json.dumps(records)), QUESTIONS)
        assert predictions == [each.question_id if each in kept else None for each in QUESTIONS]


def test_predictions_by_order_prefer_prediction_to_answer(write):
    assert read_predictions(write("p.csv", "answer,prediction\nx,a\nx,\n"), QUESTIONS[:2]) == ["a", None]
    assert read_predictions(write("p.csv", "answer\na\nb, c\n"), QUESTIONS[:2]) == ["a", "b, c"]


def test_question_ids_may_restart_in_each_video(write):
    questions = [Question(video, "who?", question_id="0") for video in "ab"]
    assert read_predictions(write("p.csv", "video_id,qid,answer\nb,0,y\na,0,x"), questions) == ["x", "y"]


def test_a_question_that_is_asked_twice(write):
    twice = [Question("v", "q")] * 2
    assert read_predictions(write("p.csv", f"{QA}\nv,q,a\nv,q,b"), twice) == ["a", "b"]
    assert read_predictions(write("p.csv", f"{QA}\nv,q,a"), twice) == ["a", "a"]


@pytest.mark.parametrize("cells", ["dog\nfox\ncat", "B\nfox\nA", "1\nfox\n0"])
def test_a_predicted_choice_becomes_its_text(write, cells):
    questions = [Question("v", "q", choices=("cat", "dog"))] * 3
    assert read_predictions(write("p.csv", f"prediction\n{cells}"), questions) == ["dog", "fox", "cat"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("guess\na", "no column 'prediction' or 'answer'"),
        ("prediction\na", "1 predictions for 2 questions"),
        ("video_id,prediction\nv0,a\nv1,b", "line 3: its video_id is not"),
        ("question_id,prediction\nq0,a\nq0,b", "line 3: a second, different prediction for 'q0'"),
        ("question_id,prediction\n0,a", "no row .* matches a question by question_id"),
    ],
)
def test_predictions_that_cannot_be_matched_are_refused(write, text, message):
    with pytest.raises(VqaPipeError, match=message):
        read_predictions(write("p.csv", text), QUESTIONS[:2])

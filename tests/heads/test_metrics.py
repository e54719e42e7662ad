import pytest

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.scoring.metrics import score
from vqa_pipe.manifests.questions import Question


def test_exact_match_ignores_case_and_surrounding_space():
    questions = [Question("v", "What?", "Red cup")] * 4
    result = score(questions, [" red CUP\n", "red", "redcup", None])
    assert result == {"score": 25, "questions": 4, "unanswered": 1}


def test_scores_by_type():
    questions = [Question("v", "How many?", "2", type=each) for each in ("number", "number", "state", None)]
    assert score(questions, ["2", "3", None, "2"])["by_type"] == {
        "number": {"score": 50, "questions": 2, "unanswered": 0},
        "state": {"score": 0, "questions": 1, "unanswered": 1},
    }


def test_there_must_be_something_to_score():
    with pytest.raises(VqaPipeError, match="no questions"):
        score([], [])
    with pytest.raises(VqaPipeError, match="no answer"):
        score([Question("v", "What?")], ["cup"])

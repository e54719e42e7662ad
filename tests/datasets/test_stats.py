import json

import pytest

import vqa_pipe
from tests.running import cli

QA = """video_id,question,answer,split
a,what colour is it ?,red,train
b,what colour is the cup?,Red,train
c,how many?,2,train
d,what colour is it ?,red,test
e,how many cups?,2,test
e,how many?,,test
"""


def test_every_figure(write):
    result = json.loads(cli("stats", write("qa.csv", QA), "--json").stdout)
    assert result["splits"]["test"] == {"questions": 3, "videos": 2, "without_answer": 1}
    assert (result["types_from"], result["types"]) == ("first words", {"what colour": 3, "how many": 3})
    assert result["question_words"]["histogram"] == {"2": 2, "3": 1, "4": 2, "5": 1}
    assert result["answers"]["commonest"] == {"red": 60, "2": 40}
    prior = result["blind_prior"]
    assert (prior["scored_on"], prior["overall"], prior["per_type"]) == ("test", 50, 100)


def test_without_splits_the_prior_never_sees_the_recording_it_is_scored_on(write):
    rows = "".join(f"v{n // 2},what is it,answer {n // 2},type {n // 2}\n" for n in range(12))
    result = vqa_pipe.stats(write("qa.csv", "video_id,question,answer,type\n" + rows))
    prior = result["blind_prior"]
    assert result["types_from"] == "dataset"
    assert (prior["scored_on"], prior["questions"], prior["per_type"]) == ("cross-validation", 12, 0)


def test_the_prior_picks_among_the_choices(write):
    rows = "a,q,cat,cat|dog,train\nb,q,cat,cat|dog,train\nc,q,eel,eel|dog,train\nd,q,eel,dog|eel,val\n"
    result = vqa_pipe.stats(write("qa.csv", "video_id,question,answer,choices,split\n" + rows))
    assert result["blind_prior"]["overall"] == 100


@pytest.mark.parametrize("text", ["video_id,question\na,why?", "video_id,question,answer\na,why?,so"])
def test_there_may_be_too_little_for_a_prior(write, text):
    assert vqa_pipe.stats(write("qa.csv", text))["blind_prior"] is None
    assert "1 question about 1 video" in cli("stats", "qa.csv").stdout

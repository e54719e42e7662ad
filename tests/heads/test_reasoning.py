"""Answers that need the order or the number of events."""

import numpy as np
import pytest

from tests.heads.synthetic import THINGS, fit, make_video, score_on, split_of
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.manifests.questions import Question

SETTINGS = {"feature_dropout": 0.1, "dropout": 0}


@pytest.mark.parametrize(("head", "epochs"), [("tsea", 30), ("timeline", 8)])
def test_steps_to_the_event_that_holds_the_answer(tmp_path, head, epochs):
    rng = np.random.default_rng(3)
    questions, videos, events = [], {}, []
    for number in range(150):
        name, things = f"v{number}", rng.permutation(4)[:3]
        videos[name] = make_video(name, things, rng)
        asked = [("What came first?", "end", 0), ("What came last?", "end", 2)]
        asked += [(f"What came after the {THINGS[things[at - 1]]}?", "after", at) for at in (1, 2)]
        asked += [(f"What came before the {THINGS[things[at + 1]]}?", "before", at) for at in (0, 1)]
        for text, kind, at in asked:
            questions.append(Question(name, text, THINGS[things[at]], split_of(number), kind))
            events.append(at)
    fit(questions, videos, tmp_path, head=head, epochs=epochs, batch_size=64, head_settings=SETTINGS)

    by_type = score_on("test", questions, videos, tmp_path)["by_type"]
    assert all(result["score"] >= 85 for result in by_type.values()), by_type
    answers = Answerer(tmp_path).answer(questions, videos)
    hits = [(each.start, each.end) == (at, at + 1) for each, at in zip(answers, events, strict=True)]
    assert np.mean(hits) >= 0.8


def test_timeline_orders_and_counts_in_any_wording(tmp_path):
    """In German, so that nothing can rest on the phrasing of Env-QA or of the generated corpus."""
    rng = np.random.default_rng(4)
    questions, videos = [], {}
    for number in range(200):
        name, things = f"v{number}", rng.integers(4, size=rng.integers(2, 7)).tolist()
        videos[name] = make_video(name, things, rng)
        asked = [("Was sieht man zuerst?", THINGS[things[0]], "first")]
        asked += [
            (f"Wie oft kommt {THINGS[each]} vor?", str(things.count(each)), "number") for each in range(4)
        ]
        once = [each for each in range(4) if things.count(each) == 1]
        for one, other in ((one, other) for one in once for other in once if one != other):
            answer = "ja" if things.index(one) < things.index(other) else "nein"
            asked.append((f"Kommt {THINGS[one]} eher als {THINGS[other]}?", answer, "order"))
        questions += [Question(name, text, answer, split_of(number), kind) for text, answer, kind in asked]
    fit(questions, videos, tmp_path, head="timeline", epochs=14, batch_size=64, head_settings=SETTINGS)
    by_type = score_on("test", questions, videos, tmp_path)["by_type"]
    assert all(result["score"] >= 85 for result in by_type.values()), by_type

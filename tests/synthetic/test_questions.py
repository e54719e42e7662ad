"""Answers are worked out again from the question's words and what events.json says."""

import json
import re
from collections import Counter, defaultdict

import pytest
from PIL import Image

from vqa_pipe.manifests.roles import parse_roles
from vqa_pipe.synthetic import corpus, rooms
from vqa_pipe.synthetic.story import ACTIONS, PLACES

GERUNDS = {action.participle: action.gerund for action in ACTIONS}
CAUSES = {  # of a condition, and of its end
    "open": ("opening", "closing"),
    "turned on": ("turning on", "turning off"),
    "full": ("filling",),
    "sliced": ("slicing",),
    "broken": ("breaking",),
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A corpus without its pictures: the true events, and each split's questions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "write_video", lambda *_: None)
        patch.setattr(corpus, "build_room", lambda *_: rooms.Room(PLACES * 3, Image.Image()))
        made = corpus.generate(tmp_path_factory.mktemp("corpus"), videos=400)
    questions = {split: json.loads(made.question_file(split).read_text()) for split in corpus.SPLITS}
    return json.loads(made.events_file.read_text()), questions


def only(values):
    (value,) = set(values)
    return value


def answer_from(events, question):
    """None for a condition that no event changed: the thing was seen that way from the start."""
    phrases = [f"{event['action']} {event['object']}" for event in events]

    def when(phrase):
        return only(at for at, each in enumerate(phrases) if each == phrase)

    def having(field, value, wanted="action"):
        return [event[wanted] for event in events if event[field] == value]

    def condition(kind, name):
        changes = [action for action in having("object", kind) if action in CAUSES[name]]
        return ("yes" if changes[-1] == CAUSES[name][0] else "no") if changes else None

    rules = {
        r"what color is (\w+)": lambda kind: only(having("object", kind, "color")),
        r"what color is the object that was (.+)": lambda done: only(
            having("action", GERUNDS[done], "color")
        ),
        r"which (\w+) object was used": lambda colour: only(having("color", colour, "object")),
        r"where is (\w+) at the end of the video": lambda kind: having("object", kind, "place")[-1],
        r"where was (\w+) when it was (.+)": lambda kind, done: events[when(f"{GERUNDS[done]} {kind}")][
            "place"
        ],
        r"is (\w+) (.+) at the end of the video": condition,
        r"what happened at the beginning of the video": lambda: phrases[0],
        r"what happened at the end of the video": lambda: phrases[-1],
        r"what happened just after (.+)": lambda a: phrases[when(a) + 1],
        r"what happened just before (.+)": lambda a: phrases[: when(a)][-1],
        r"what happened after (.+) and before (.+)": lambda a, b: only(phrases[when(a) + 1 : when(b)]),
        r"which happened first, (.+) or (.+)": lambda *options: min(options, key=when),
        r"which happened later, (.+) or (.+)": lambda *options: max(options, key=when),
        r"how many times was something (.+)": lambda done: len(having("action", GERUNDS[done])),
        r"how many times was (\w+) used": lambda kind: len(having("object", kind)),
        r"how many times was (\w+) (.+)": lambda kind, done: phrases.count(f"{GERUNDS[done]} {kind}"),
        r"how many actions happened in the video": lambda: len(events),
        r"how many different objects were used": lambda: len({event["object"] for event in events}),
    }
    for pattern, rule in rules.items():
        if found := re.fullmatch(pattern + r"\?", question):
            return rule(*found.groups())
    pytest.fail(f"no rule answers {question!r}")


def test_answers_agree_with_the_events(written):
    truth, questions = written
    for record in questions["val"] + questions["test"]:
        expected = answer_from(truth[record["video_id"]]["events"], record["question"])
        assert record["answer"] in (("yes", "no") if expected is None else (str(expected),)), record


def test_events_vary_in_number_and_length(written):
    videos = [video["events"] for video in written[0].values()]
    assert {len(events) for events in videos} == set(range(1, 11))
    assert {8 * (event["end"] - event["start"]) for events in videos for event in events} == set(
        range(10, 21)
    )


def test_the_official_parser_tells_all_answers_apart(written):
    answers = {record["answer"] for record in written[1]["train"]}
    parsed = {frozenset(parse_roles("what?", answer).items()) for answer in answers}
    assert len(parsed - {frozenset()}) == len(answers)


def test_the_commonest_training_answer_is_a_poor_guess(written):
    _, questions = written
    seen, right = defaultdict(Counter), defaultdict(list)
    for record in questions["train"]:
        seen[record["question"]][record["answer"]] += 1
    for record in questions["val"] + questions["test"]:
        for guess, _ in seen[record["question"]].most_common(1):
            right[record["question_type"]].append(guess == record["answer"])
    limits = {"Attribute": 0.28, "State": 0.42, "Event": 0.15, "Order": 0.57, "Number": 0.36}
    for name, limit in limits.items():
        assert sum(right[f"Query{name}"]) / len(right[f"Query{name}"]) < limit, name

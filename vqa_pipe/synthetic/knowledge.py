"""Multiple-choice questions in KnowIT's manner, with their facts and subtitles.

They are made from the true events alone, and draw on random numbers of their own.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from vqa_pipe.synthetic.lore import FACTS, FIRST_NAMES, LAST_NAMES, SMALL_TALK, SPEECH, Topic
from vqa_pipe.synthetic.story import ACTIONS, COLOURS, KINDS

CHOICES = 4
PER_VIDEO = 2  # knowledge questions, and visual ones
REWORDED_SHARE = 0.5  # of statements, which give the answer in other words than the choice
SIGHTS = {  # by the field of an event: the question, and every answer
    "object": ("Which object is used {when}?", KINDS),
    "color": ("What color is the object that is used {when}?", COLOURS),
    "action": ("What is the hand doing {when}?", tuple(action.gerund for action in ACTIONS)),
}
MOMENTS = {"first": 0, "last": -1}


class Item(NamedTuple):
    type: str
    question: str
    answer: str
    rivals: Sequence[str]  # wrong choices are drawn from these; a repeated one is likelier
    reason: str = ""


def write_knowledge(folder: Path, truth: Mapping[str, Mapping[str, Any]], seed: int) -> int:
    """Write `qa.csv`, `facts.txt` and `subtitles/`, given what `events.json` holds. Counts the questions."""
    (folder / "subtitles").mkdir(parents=True)
    rng = Random(f"{seed}/knowledge")
    # Wrong choices are as common as right ones, so that the choices alone give little away.
    events = [event for video in truth.values() for event in video["events"]][:1000]
    seen = {field: [*values, *(each[field] for each in events)] for field, (_, values) in SIGHTS.items()}
    rows, facts = [], []
    for (video_id, video), who in zip(truth.items(), _people(rng), strict=False):
        split, thing = video["split"], rng.choice(video["events"])["object"]
        known = [_state(topic, "knowledge", split, rng, who=who, thing=thing) for topic in FACTS]
        facts += [item.reason for item in known]
        said = _state(SPEECH, "textual", split, rng, who=who)
        lines = rng.sample([said.reason, rng.choice(SMALL_TALK)], 2)
        subtitles = _subrip(lines, video["events"][-1]["end"])
        (folder / "subtitles" / f"{video_id}.srt").write_text(subtitles, encoding="utf-8")
        visible = [
            Item("visual", question.format(when=when), video["events"][at][field], seen[field])
            for (field, (question, _)), (when, at) in product(SIGHTS.items(), MOMENTS.items())
        ]
        for item in (
            *rng.sample(known, PER_VIDEO),
            *rng.sample(visible, PER_VIDEO),
            said._replace(reason=""),
        ):
            choices = "|".join(_choices(item, rng))
            rows.append([video_id, split, item.type, item.question, choices, item.answer, item.reason])

    rng.shuffle(facts)
    (folder / "facts.txt").write_text("".join(f"{fact}\n" for fact in facts), encoding="utf-8")
    with (folder / "qa.csv").open("w", newline="", encoding="utf-8") as file:
        header = ["video_id", "split", "type", "question", "choices", "answer", "reason"]
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return len(rows)


def _people(rng: Random) -> Iterator[str]:
    """Endless distinct names. When they run out, surnames become double, and so on."""
    names = [f"{first} {last}" for first, last in product(FIRST_NAMES, LAST_NAMES)]
    while True:
        yield from rng.sample(names, len(names))
        names = [f"{name}-{last}" for name, last in product(names, LAST_NAMES)]


def _state(topic: Topic, type: str, split: str, rng: Random, **names: str) -> Item:
    answer = rng.choice(list(topic.answers))
    worded = topic.answers[answer] if rng.random() < REWORDED_SHARE else answer
    statement = rng.choice(topic.statements[split]).format(it=worded, **names)
    return Item(type, topic.question.format(**names), answer, list(topic.answers), statement)


def _choices(item: Item, rng: Random) -> list[str]:
    choices = {item.answer: None}
    while len(choices) < CHOICES:
        choices[rng.choice(item.rivals)] = None
    return rng.sample(list(choices), CHOICES)


def _subrip(lines: Sequence[str], seconds: float) -> str:
    def clock(at: int) -> str:
        whole, milliseconds = divmod(round(1000 * seconds * at / len(lines)), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"

    return "".join(f"{at + 1}\n{clock(at)} --> {clock(at + 1)}\n{line}\n\n" for at, line in enumerate(lines))

"""Every question that a story can answer. They concern only things that were acted on, and so were seen."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from vqa_pipe.synthetic.story import ACTIONS, BREAK, FILL, MOVE, OPEN, SLICE, TURN_ON, Event, Story, Thing

Pairs = Iterator[tuple[str, str]]  # questions and their answers

CONDITIONS = {OPEN: "open", TURN_ON: "turned on", FILL: "full", SLICE: "sliced", BREAK: "broken"}


class Template(NamedTuple):
    question_type: str
    pairs: Callable[[Story], Pairs]
    quota: int  # per video


def _at_the_end(story: Story) -> dict[str, Thing]:
    return {event.kind: event.after for event in story.events}


def _happening_once(story: Story) -> list[Event]:
    """The events that their phrase names without doubt."""
    counts = Counter(event.phrase for event in story.events)
    return [event for event in story.events if counts[event.phrase] == 1]


def colours(story: Story) -> Pairs:
    for kind, thing in _at_the_end(story).items():
        yield f"what color is {kind}?", thing.colour


def colours_by_action(story: Story) -> Pairs:
    for action in ACTIONS:
        things = {(event.kind, event.after.colour) for event in story.events if event.action is action}
        if len(things) == 1:
            yield f"what color is the object that was {action.participle}?", things.pop()[1]


def things_by_colour(story: Story) -> Pairs:
    things = _at_the_end(story).values()
    counts = Counter(thing.colour for thing in things)
    for thing in things:
        if counts[thing.colour] == 1:
            yield f"which {thing.colour} object was used?", thing.kind


def places(story: Story) -> Pairs:
    for kind, thing in _at_the_end(story).items():
        yield f"where is {kind} at the end of the video?", story.place_of(thing)
    for event in _happening_once(story):
        if event.action is not MOVE:
            yield (
                f"where was {event.kind} when it was {event.action.participle}?",
                story.place_of(event.after),
            )


def conditions(story: Story) -> Pairs:
    for kind, thing in _at_the_end(story).items():
        for action, condition in CONDITIONS.items():
            if kind in action.kinds and not (action is FILL and thing.broken):
                answer = "yes" if getattr(thing, action.state) else "no"
                yield f"is {kind} {condition} at the end of the video?", answer


def outer_events(story: Story) -> Pairs:
    yield "what happened at the beginning of the video?", story.events[0].phrase
    yield "what happened at the end of the video?", story.events[-1].phrase


def neighbouring_events(story: Story) -> Pairs:
    once = _happening_once(story)
    for earlier, later in pairwise(story.events):
        if earlier in once:
            yield f"what happened just after {earlier.phrase}?", later.phrase
        if later in once:
            yield f"what happened just before {later.phrase}?", earlier.phrase


def events_between(story: Story) -> Pairs:
    once = _happening_once(story)
    for earlier, middle, later in zip(story.events, story.events[1:], story.events[2:], strict=False):
        if earlier in once and later in once:
            yield f"what happened after {earlier.phrase} and before {later.phrase}?", middle.phrase


def orders(story: Story) -> Pairs:
    for earlier, later in combinations(_happening_once(story), 2):
        if earlier.kind != later.kind:  # common sense orders what happens to one thing
            for one, other in ((earlier, later), (later, earlier)):
                yield f"which happened first, {one.phrase} or {other.phrase}?", earlier.phrase
                yield f"which happened later, {one.phrase} or {other.phrase}?", later.phrase


def repeats(story: Story) -> Pairs:
    counts = Counter((event.action, event.kind) for event in story.events)
    for kind in _at_the_end(story):
        for action in ACTIONS:
            if kind in action.kinds and action not in (FILL, SLICE, BREAK):  # those cannot recur
                yield f"how many times was {kind} {action.participle}?", str(counts[action, kind])


def uses(story: Story) -> Pairs:
    for kind, count in Counter(event.kind for event in story.events).items():
        yield f"how many times was {kind} used?", str(count)


def action_counts(story: Story) -> Pairs:
    counts = Counter(event.action for event in story.events)
    for action in ACTIONS:
        if action is not SLICE:
            yield f"how many times was something {action.participle}?", str(counts[action])


def totals(story: Story) -> Pairs:
    yield "how many actions happened in the video?", str(len(story.events))
    yield "how many different objects were used?", str(len(_at_the_end(story)))


TEMPLATES = (
    Template("QueryAttribute", colours, 2),
    Template("QueryAttribute", colours_by_action, 2),
    Template("QueryAttribute", things_by_colour, 1),
    Template("QueryState", places, 3),
    Template("QueryState", conditions, 2),
    Template("QueryEvent", outer_events, 2),
    Template("QueryEvent", neighbouring_events, 3),
    Template("QueryEvent", events_between, 2),
    Template("QueryOrder", orders, 7),
    Template("QueryNumber", repeats, 1),
    Template("QueryNumber", uses, 2),
    Template("QueryNumber", action_counts, 2),
    Template("QueryNumber", totals, 1),
)

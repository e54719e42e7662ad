"""What happens in a video: the things in a room, and the actions that change them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

FPS = 8
EVENT_FRAMES = (9.5, 20.5, 12)  # least, most and likeliest, before rounding
THINGS_PER_ROOM = 6
COLOURS = ("red", "green", "yellow", "blue", "purple")
PLACES = ("on table", "on shelf", "in sink", "on sofa")
KINDS = ("cup", "bowl", "bottle", "vase", "apple", "book", "laptop", "microwave")


@dataclass(frozen=True)
class Thing:
    """Each state runs from 0 to 1, and lies between them only in the middle of an action."""

    kind: str
    colour: str
    spot: float  # where it stands, as a position in the room's row of places
    open: float = 0
    on: float = 0
    full: float = 0
    sliced: float = 0
    broken: float = 0


class Action(NamedTuple):
    gerund: str
    participle: str
    kinds: tuple[str, ...]
    state: str  # the field of `Thing` that it changes
    result: int = 1
    weight: float = 1


MOVE = Action("moving", "moved", KINDS[:-1], "spot", weight=1.5)
OPEN = Action("opening", "opened", ("book", "laptop", "microwave"), "open")
CLOSE = Action("closing", "closed", OPEN.kinds, "open", 0)
TURN_ON = Action("turning on", "turned on", ("laptop", "microwave"), "on", weight=1.5)
TURN_OFF = Action("turning off", "turned off", TURN_ON.kinds, "on", 0, weight=1.5)
FILL = Action("filling", "filled", ("cup", "bowl", "bottle"), "full")
SLICE = Action("slicing", "sliced", ("apple",), "sliced")
BREAK = Action("breaking", "broken", ("cup", "bowl", "bottle", "vase"), "broken", weight=0.7)
ACTIONS = (MOVE, OPEN, CLOSE, TURN_ON, TURN_OFF, FILL, SLICE, BREAK)


@dataclass(frozen=True)
class Event:
    action: Action
    before: Thing
    after: Thing
    frames: range

    @property
    def kind(self) -> str:
        return self.after.kind

    @property
    def phrase(self) -> str:
        return f"{self.action.gerund} {self.kind}"

    def partway(self, progress: float) -> Thing:
        old, new = getattr(self.before, self.action.state), getattr(self.after, self.action.state)
        return _with_state(self.before, self.action.state, old + (new - old) * progress)


@dataclass(frozen=True)
class Story:
    places: Sequence[str]  # by spot
    things: Mapping[str, Thing]  # by kind, as the video begins; those that no event touches are distractors
    events: Sequence[Event]

    def place_of(self, thing: Thing) -> str:
        return self.places[round(thing.spot)]


def invent_story(places: Sequence[str], events: int, rng: Random) -> Story:
    kinds = rng.sample(KINDS, THINGS_PER_ROOM)
    spots = rng.sample(range(len(places)), THINGS_PER_ROOM)
    things = {kind: _new_thing(kind, spot, rng) for kind, spot in zip(kinds, spots, strict=True)}
    # A small cast makes actions recur, so there is something to count. One of it must outlast the hammer.
    sturdy = next(kind for kind in kinds if kind not in BREAK.kinds)
    cast = kinds[: rng.randint(3, 5)]
    if sturdy not in cast:
        cast[-1] = sturdy

    now = dict(things)
    told: list[Event] = []
    for _ in range(events):
        options = [(action, now[kind]) for kind in cast for action in ACTIONS if allows(now[kind], action)]
        latest = told[-1].kind if told else None
        weights = [_likelihood(action, thing, options, latest) for action, thing in options]
        ((action, thing),) = rng.choices(options, weights)
        result = _free_spot(thing, now, places, rng) if action is MOVE else action.result
        now[thing.kind] = _with_state(thing, action.state, result)
        first = told[-1].frames.stop if told else 0
        frames = range(first, first + round(rng.triangular(*EVENT_FRAMES)))
        told.append(Event(action, thing, now[thing.kind], frames))
    return Story(places, things, told)


def allows(thing: Thing, action: Action) -> bool:
    if thing.broken or thing.kind not in action.kinds:
        return False
    if action is MOVE:
        return True
    if action is TURN_ON and thing.open != _runs_open(thing.kind):
        return False
    if action.state == "open" and thing.on:
        return False
    return bool(getattr(thing, action.state) != action.result)


def _runs_open(kind: str) -> bool:
    """A laptop is open while it is on, and a microwave is closed."""
    return kind == "laptop"


def _with_state(thing: Thing, state: str, value: Any) -> Thing:
    return replace(thing, **{state: value})


def _new_thing(kind: str, spot: int, rng: Random) -> Thing:
    colour = rng.choice(COLOURS[:3] if kind == "apple" else COLOURS)
    is_open = kind in OPEN.kinds and rng.random() < 0.5
    is_on = kind in TURN_ON.kinds and is_open == _runs_open(kind) and rng.random() < 0.5
    is_full = kind in FILL.kinds and rng.random() < 0.15
    return Thing(kind, colour, spot, open=int(is_open), on=int(is_on), full=int(is_full))


def _likelihood(
    action: Action, thing: Thing, options: Sequence[tuple[Action, Thing]], latest: str | None
) -> float:
    """An action is no likelier for suiting many things, and the hand usually goes on to another thing."""
    rivals = sum(other is action for other, _ in options)
    return action.weight / rivals * (0.25 if thing.kind == latest else 1)


def _free_spot(thing: Thing, things: Mapping[str, Thing], places: Sequence[str], rng: Random) -> int:
    """One of the two nearest that are another sort of place."""
    taken = {other.spot for other in things.values()}
    here = places[round(thing.spot)]
    free = [spot for spot, place in enumerate(places) if spot not in taken and place != here]
    return rng.choice(sorted(free, key=lambda spot: abs(spot - thing.spot))[:2])

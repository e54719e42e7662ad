"""A play: a few people in a room, who stand about and now and then do something."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import pi, sin
from random import Random

from PIL import Image, ImageDraw

from vqa_pipe.synthetic import figures
from vqa_pipe.synthetic.camera import HEIGHT, WIDTH
from vqa_pipe.synthetic.figures import CYCLE, JUMPING, SQUATTING, STANDING, WALKING, WAVING, Look
from vqa_pipe.synthetic.hands import SKINS
from vqa_pipe.synthetic.pen import BLACK, PAINTS, Box, shade
from vqa_pipe.synthetic.rooms import Room

FPS = 16
FRAMES = 6 * FPS
DEED_FRAMES = (24, 56)
PAUSE_FRAMES = (8, 20)
PACE = (1.6, 2.6)  # pixels a frame
JUMP = 0.22  # of a person's size
EDGE = 36  # pixels that a person keeps from the sides
NEAREST = 42  # and from another person
# The odds of each gait and direction. Walking's are high, since plays in which people collide are dropped.
MOVES = {(WALKING, -1): 2.5, (WALKING, 1): 2.5, (SQUATTING, 0): 1, (WAVING, 0): 2, (JUMPING, 0): 2}


@dataclass(frozen=True)
class Deed:
    gait: str
    frames: range
    pace: float  # pixels a frame, to the right


@dataclass(frozen=True)
class Person:
    look: Look
    x: float  # of the feet, at first
    y: float
    deeds: list[Deed]

    def x_at(self, frame: int) -> float:
        return self.x + sum(d.pace * min(max(frame - d.frames.start, 0), len(d.frames)) for d in self.deeds)

    def at(self, frame: int) -> tuple[Image.Image, int, int]:
        """The sprite, and its left and top."""
        deed = next((each for each in self.deeds if frame in each.frames), None)
        gait, beat = (deed.gait, (frame - deed.frames.start + 1) % CYCLE) if deed else (STANDING, 0)
        size = self.look.size
        lift = JUMP * size * sin(pi * beat / CYCLE) if gait == JUMPING else 0
        sprite = figures.picture_of(self.look, gait, 0 if gait == JUMPING else beat)
        return sprite, round(self.x_at(frame) - size / 2), round(self.y - size - lift)

    def box_at(self, frame: int) -> Box:
        """From 0 to 1."""
        sprite, x, y = self.at(frame)
        left, top, right, bottom = sprite.getbbox() or (0, 0, 0, 0)
        return (
            max((x + left) / WIDTH, 0),
            max((y + top) / HEIGHT, 0),
            min((x + right) / WIDTH, 1),
            min((y + bottom) / HEIGHT, 1),
        )


@dataclass(frozen=True)
class Play:
    people: list[Person]  # from the back to the front
    beacon: bool  # whether one is lit
    confetti: range  # the frames in which it falls

    def action(self, deed: Deed) -> str:
        if deed.gait == WALKING:
            return "walking right" if deed.pace > 0 else "walking left"
        if deed.gait == WAVING and self.beacon:
            return "signalling"
        return "celebrating" if deed.gait == JUMPING and self.confetti else deed.gait


def invent_play(rng: Random) -> Play:
    count = rng.choice((2, 3, 3))
    while not _has_room(people := [_invent_person(rng) for _ in range(count)]):
        pass
    start = rng.randint(2 * FPS, 3 * FPS)
    confetti = range(start, start + FPS * (rng.random() < 0.5))
    return Play(sorted(people, key=lambda person: person.y), rng.random() < 0.5, confetti)


def film(play: Play, room: Room, rng: Random) -> Iterator[Image.Image]:
    """Each frame, as WIDTH x HEIGHT RGB, from a camera that stands still."""
    left, top = rng.randint(0, room.picture.width - WIDTH), room.picture.height - HEIGHT
    backdrop = room.picture.crop((left, top, left + WIDTH, top + HEIGHT))
    if play.beacon:
        x, lamp = rng.randint(30, WIDTH - 30), ImageDraw.Draw(backdrop)
        for radius, colour in ((24, BLACK), (20, PAINTS["red"]), (10, PAINTS["yellow"])):
            lamp.circle((x, 26), radius, colour)
    paints = list(PAINTS.values())
    flakes = [(rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT), rng.choice(paints)) for _ in range(90)]
    for frame in range(FRAMES):
        picture = backdrop.copy()
        for person in play.people:
            sprite, x, y = person.at(frame)
            picture.paste(sprite, (x, y), sprite)
        for across, down, colour in flakes if frame in play.confetti else ():
            ImageDraw.Draw(picture).circle((across, (down + 6 * frame) % HEIGHT), 3, colour)
        yield picture


def _invent_person(rng: Random) -> Person:
    shirt, trousers = rng.sample(list(PAINTS.values()), 2)
    look = Look(
        rng.randint(105, 150), rng.choice(SKINS), shade(shirt, rng.uniform(-0.2, 0.3)), shade(trousers, -0.5)
    )
    deeds, start = [], rng.randint(0, 2 * FPS)
    while FRAMES - start >= DEED_FRAMES[0]:
        ((gait, direction),) = rng.choices(list(MOVES), list(MOVES.values()))
        stop = min(start + rng.randint(*DEED_FRAMES), FRAMES)
        deeds.append(Deed(gait, range(start, stop), direction * rng.uniform(*PACE)))
        start = stop + rng.randint(*PAUSE_FRAMES)
    return Person(look, rng.uniform(EDGE, WIDTH - EDGE), rng.uniform(HEIGHT - 45, HEIGHT - 4), deeds)


def _has_room(people: list[Person]) -> bool:
    """People may overlap, but nobody leaves the picture or hides another."""
    places = ([person.x_at(frame) for person in people] for frame in range(0, FRAMES + 1, 4))
    return all(
        min(xs) >= EDGE
        and max(xs) <= WIDTH - EDGE
        and all(abs(a - b) >= NEAREST for a, b in combinations(xs, 2))
        for xs in places
    )

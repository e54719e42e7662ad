"""A room is a long wall with a row of furniture before it. Its number and the seed fix how it looks."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

from PIL import Image, ImageDraw

from vqa_pipe.synthetic.pen import BLACK, STEEL, WHITE, WOOD, Colour, Pen, mix, shade
from vqa_pipe.synthetic.story import PLACES

SPACING = 200  # pixels between spots
MARGIN = 220  # from each end of the wall to the nearest spot
HEIGHT = 300
SURFACE = 205  # the height at which things stand


@dataclass(frozen=True)
class Room:
    places: tuple[str, ...]  # by spot
    picture: Image.Image


def spot_x(spot: float) -> float:
    return MARGIN + SPACING * spot


@lru_cache(maxsize=64)
def build_room(number: int, seed: int) -> Room:
    rng = Random(f"{seed}/room/{number}")
    places = tuple(rng.sample(PLACES * 3, 3 * len(PLACES)))
    picture = _wall(round(spot_x(len(places) - 1)) + MARGIN, rng)
    tint = _muted(rng, 0.3, 0.6)
    furniture = {place: _furniture(place, tint) for place in PLACES}
    for spot in range(len(places) + 1):
        ornament = _ornament(rng.randrange(4))
        picture.paste(
            ornament, (round(spot_x(spot - 0.5)) - rng.randint(10, 54), rng.randint(35, 70)), ornament
        )
    for spot, place in enumerate(places):
        piece = furniture[place]
        picture.paste(piece, (round(spot_x(spot)) - SPACING // 2, SURFACE - SPACING // 2 - 10), piece)
    return Room(places, picture)


def _muted(rng: Random, darkest: float, lightest: float) -> Colour:
    """Weak enough never to be taken for the colour of a thing."""
    red, green, blue = hsv_to_rgb(rng.random(), rng.uniform(0.03, 0.16), rng.uniform(darkest, lightest))
    return round(255 * red), round(255 * green), round(255 * blue)


def _wall(width: int, rng: Random) -> Image.Image:
    paint = _muted(rng, 0.65, 0.9)
    wall = Image.new("RGB", (width, HEIGHT), paint)
    draw = ImageDraw.Draw(wall)
    step, seams = rng.randint(30, 70), shade(paint, rng.uniform(-0.08, 0.1))
    for x in range(0, width, step):
        draw.line((x, 0, x, HEIGHT), seams, 2)
    if rng.random() < 0.5:
        for y in range(0, HEIGHT, step):
            draw.line((0, y, width, y), seams, 2)
    draw.rectangle((0, 240, width, HEIGHT), _muted(rng, 0.35, 0.6))
    draw.line((0, 240, width, 240), shade(paint, 0.4), 5)
    return wall


def _furniture(place: str, tint: Colour) -> Image.Image:
    """Things stand on it at y = 55."""
    pen = Pen(SPACING)
    if place == "on table":
        wood = mix(WOOD, tint, 0.2)
        for x in (8, 86):
            pen.box((x, 66, x + 6, 100), shade(wood, -0.3))
        pen.shape((12, 38, 88, 38, 99, 66, 1, 66), shade(wood, 0.2))
        for y in range(42, 66, 5):
            pen.stroke((27 - 0.37 * y, y, 73 + 0.37 * y, y), wood, 0.6)
        pen.box((1, 66, 99, 71), wood)
    elif place == "on shelf":
        pen.box((4, 0, 96, 100), shade(tint, -0.55))
        for y in (0, 54, 84):
            pen.box((4, y, 96, y + 4), WHITE)
        for x in (4, 34, 63, 93):
            pen.box((x, 0 if x in (4, 93) else 56, x + 3, 100), WHITE)
    elif place == "in sink":
        pen.shape((8, 34, 92, 34, 99, 72, 1, 72), WHITE)
        pen.box((1, 72, 99, 100), shade(tint, 0.5))
        pen.box((9, 38, 91, 69), shade(STEEL, -0.3), 9)
        pen.box((13, 46, 87, 67), STEEL, 8)
        pen.oval((46, 60, 54, 64), BLACK)
        for colour, width in ((shade(STEEL, -0.45), 4.5), (shade(STEEL, 0.4), 2)):
            pen.stroke((12, 37, 12, 10, 16, 5, 22, 5, 26, 10, 26, 15), colour, width)
    else:
        cloth = mix((200, 130, 120), tint, 0.35)
        pen.box((5, 14, 95, 60), shade(cloth, -0.15), 9)
        for button in range(24):
            pen.dot(14 + 10 * (button % 8) + 3 * (button // 8 % 2), 22 + 9 * (button // 8), 1, BLACK)
        pen.box((5, 62, 95, 86), shade(cloth, -0.3), 3)
        for x in (12, 50):
            pen.box((x, 48, x + 37.5, 72), shade(cloth, 0.15), 5)
        for x in (0, 87):
            pen.box((x, 38, x + 13, 84), cloth, 6)
    return pen.sprite(0.05)


@cache
def _ornament(which: int) -> Image.Image:
    """A clock, a painting, a window or a plant. No question is about them."""
    pen = Pen(64)
    if which == 0:
        pen.dot(50, 50, 40, BLACK)
        pen.dot(50, 50, 35, WHITE)
        pen.stroke((50, 22, 50, 50, 68, 60), BLACK, 4)
    elif which == 1:
        pen.box((4, 14, 96, 86), WOOD)
        pen.box((11, 21, 89, 79), (200, 210, 220))
        pen.shape((11, 79, 38, 38, 55, 62, 68, 48, 89, 79), (105, 120, 110))
    elif which == 2:
        pen.box((10, 0, 90, 100), WHITE)
        for x, y in ((16, 6), (53, 6), (16, 53), (53, 53)):
            pen.box((x, y, x + 31, y + 41), (185, 210, 230))
    else:
        for x, y in ((15, 30), (32, 10), (55, 6), (75, 15), (88, 38)):
            pen.stroke((50, 66, x, y), (85, 120, 85), 9)
        pen.shape((30, 62, 70, 62, 63, 98, 37, 98), (170, 120, 95))
    return pen.sprite(0.1)

"""The hand, and what it holds, for each action. The thing acted on spans x 22 to 78 and y 28 to 66."""

from collections.abc import Callable
from functools import cache
from math import cos, radians, sin
from typing import NamedTuple

from PIL import Image

from vqa_pipe.synthetic import story
from vqa_pipe.synthetic.pen import BLACK, STEEL, WATER, WHITE, WOOD, Colour, Pen, shade

SIZE = 320  # pixels
SKINS: tuple[Colour, ...] = ((240, 195, 165), (205, 150, 110), (150, 100, 70))


class Gesture(NamedTuple):
    draw: Callable[[Pen, Colour], None]
    start: tuple[int, int]  # pixels from where it is drawn, before the action takes effect


@cache
def picture_of(action: story.Action, skin: Colour) -> Image.Image:
    """(SIZE, SIZE) RGBA."""
    pen = Pen(SIZE)
    GESTURES[action].draw(pen, skin)
    return pen.sprite(0.06)


def _hand(pen: Pen, skin: Colour, x: float, y: float, degrees: float, fingers: tuple[float, ...]) -> None:
    """A palm at (x, y) that points `degrees` clockwise from the right, and the length of each finger."""
    dx, dy = cos(radians(degrees)), sin(radians(degrees))

    def at(along: float, aside: float) -> tuple[float, float]:
        return x + along * dx - aside * dy, y + along * dy + aside * dx

    pen.stroke(at(-4, 0) + at(-70, 0), skin, 9)
    for finger, length in enumerate(fingers):
        aside = 2.9 * (finger - 1.5)
        line = at(3, aside) + at(5 + length, aside * (1 + length / 14))
        pen.stroke(line, shade(skin, -0.35), 3.5)
        pen.stroke(line, skin, 2.7)
    pen.stroke(at(-1, -4) + at(4, -9), skin, 3.4)
    pen.dot(x, y, 6, skin)


FIST, SPREAD, POINTING = (2, 2.5, 2, 1), (9, 11, 10, 7), (15, 2.5, 2, 1)


def _carry(pen: Pen, skin: Colour) -> None:
    _hand(pen, skin, 28, 63, -45, SPREAD)
    _hand(pen, skin, 72, 63, -135, SPREAD)


def _pull(pen: Pen, skin: Colour) -> None:
    pen.arc((24, 20, 44, 40), (180, 60), STEEL, 2.2)
    _hand(pen, skin, 25, 33, -20, FIST)


def _push(pen: Pen, skin: Colour) -> None:
    _hand(pen, skin, 54, 25, 105, SPREAD)


def _aim_remote(pen: Pen, skin: Colour) -> None:
    _hand(pen, skin, 74, 77, -110, FIST)
    pen.box((66, 48, 78, 76), BLACK, 2.5)
    for button in range(15):
        pen.dot(68.8 + 3.2 * (button % 3), 52 + 4 * (button // 3), 1.1, WHITE)


def _unplug(pen: Pen, skin: Colour) -> None:
    pen.stroke((24, 56, 20, 42, 25, 30, 33, 26, 38, 31, 33, 38), BLACK, 1.6)
    pen.box((19, 52, 33, 64), WHITE, 3)
    for y in (55, 61):
        pen.stroke((33, y, 39, y), STEEL, 1.8)
    _hand(pen, skin, 22, 71, -70, POINTING)


def _pour(pen: Pen, skin: Colour) -> None:
    for x, colour in ((50, WATER), (51.5, WHITE), (48.5, WATER)):
        pen.stroke((x + 5, 21, x + 1, 26, x, 33, x, 43), colour, 1.8)
    pen.shape((53, 19, 68, 21, 66, 31, 54, 23), STEEL)
    pen.arc((70, 12, 90, 32), (220, 80), BLACK, 2.4)
    pen.oval((62, 15, 84, 37), STEEL)
    pen.arc((65, 18, 81, 34), (170, 260), WHITE, 1.5)
    _hand(pen, skin, 91, 24, 190, FIST)


def _cut(pen: Pen, skin: Colour) -> None:
    pen.shape((26, 41, 66, 29, 69, 40, 42, 46), shade(STEEL, 0.4))
    pen.stroke((27, 41, 42, 46, 69, 40), shade(STEEL, -0.4), 0.7)
    pen.stroke((67, 31, 82, 27), BLACK, 4.5)
    _hand(pen, skin, 83, 33, -130, FIST)


def _strike(pen: Pen, skin: Colour) -> None:
    pen.stroke((52, 26, 84, 36), WOOD, 3.8)
    pen.shape((50, 14, 61, 17, 55, 37, 44, 34), shade(STEEL, -0.55))
    pen.stroke((51, 17, 46.5, 32), STEEL, 1)
    _hand(pen, skin, 82, 40, -125, FIST)


GESTURES = {
    story.MOVE: Gesture(_carry, (0, 0)),
    story.OPEN: Gesture(_pull, (30, 45)),
    story.CLOSE: Gesture(_push, (0, -25)),
    story.TURN_ON: Gesture(_aim_remote, (14, 20)),
    story.TURN_OFF: Gesture(_unplug, (22, 0)),
    story.FILL: Gesture(_pour, (8, -12)),
    story.SLICE: Gesture(_cut, (10, -32)),
    story.BREAK: Gesture(_strike, (25, -25)),
}

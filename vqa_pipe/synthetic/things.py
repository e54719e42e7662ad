"""How each thing looks in each state. All of them stand on the line y = 92."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, product
from math import cos, pi, sin

from PIL import Image

from vqa_pipe.synthetic.pen import BLACK, PAINTS, STEEL, WATER, WHITE, WOOD, Colour, Pen, mix, shade
from vqa_pipe.synthetic.story import Thing

SIZE = 176  # pixels
STEPS = 4  # a change of state is drawn in this many steps, so that sprites can be reused


def picture_of(thing: Thing) -> Image.Image:
    """(SIZE, SIZE) RGBA."""
    states = {name: getattr(thing, name) for name in ("open", "on", "full", "sliced", "broken")}
    return _picture_of(replace(thing, spot=0, **{k: round(v * STEPS) / STEPS for k, v in states.items()}))


@lru_cache(maxsize=512)
def _picture_of(thing: Thing) -> Image.Image:
    pen = Pen(SIZE)
    DRAWINGS[thing.kind](pen, thing, PAINTS[thing.colour])
    sprite = pen.sprite(0.08 if thing.kind in ("book", "laptop", "microwave") else 0.3)
    return _shattered(sprite, thing.broken) if thing.broken else sprite


def _shattered(sprite: Image.Image, extent: float) -> Image.Image:
    """Cut into wedges about the middle, each of which flies outwards."""
    pieces = Image.new("RGBA", sprite.size)
    turns = [0.02, 0.16, 0.27, 0.42, 0.55, 0.68, 0.8, 0.9, 1.02]
    for first, last in pairwise(turns):
        wedge = Pen(SIZE // 2)
        edges = [
            (50 + reach * cos(2 * pi * (turn + kink)), 62 + reach * sin(2 * pi * (turn + kink)))
            for turn, way in ((first, 1), (last, -1))
            for reach, kink in ((9, 0.03), (17, -0.03), (26, 0.02), (90, 0))[::way]
        ]
        wedge.shape((50, 62, *(value for point in edges for value in point)), WHITE)
        piece = Image.new("RGBA", sprite.size)
        piece.paste(sprite, mask=wedge.image)
        heading = pi * (first + last)
        shift = round(17 * extent * cos(heading)), round(11 * extent * sin(heading))
        pieces.paste(piece, shift, piece)
    return pieces


def _cup(pen: Pen, thing: Thing, paint: Colour) -> None:
    pen.arc((58, 44, 90, 80), (260, 100), paint, 6)
    pen.shape((24, 38, 73, 38, 71, 85, 26, 85), paint)
    pen.oval((26, 77, 71, 92), paint)
    pen.stroke((33, 52, 34, 80), shade(paint, 0.45), 2.5)
    _opening(pen, (24, 28, 73, 48), thing.full)


def _bowl(pen: Pen, thing: Thing, paint: Colour) -> None:
    pen.oval((34, 82, 66, 93), shade(paint, -0.3))
    pen.arc((10, 20, 90, 90), (0, 180), paint, 40)
    pen.arc((17, 30, 83, 84), (110, 150), shade(paint, 0.45), 2)
    _opening(pen, (10, 39, 90, 69), thing.full)


def _opening(pen: Pen, box: tuple[int, int, int, int], full: float) -> None:
    left, top, right, bottom = box
    pen.oval(box, WHITE)
    pen.oval((left + 2, top + 1.5, right - 2, bottom - 1.5), shade(WHITE, -0.4))
    pen.oval((left + 6, top + 6, right - 3, bottom - 1.5), shade(WHITE, -0.2))
    if full:
        inset = 2 + 12 * (1 - full)
        pen.oval((left + inset, top + inset, right - inset, bottom - 1.5), WATER)
        for ring in (0.2, 0.35):
            dx, dy = ring * (right - left), ring * (bottom - top)
            pen.arc((left + dx, top + dy, right - dx, bottom - dy), (0, 360), WHITE, 0.8)


def _bottle(pen: Pen, thing: Thing, paint: Colour) -> None:
    pen.box((44, 12, 56, 40), paint, 2)
    pen.oval((34, 29, 66, 58), paint)
    pen.box((34, 41, 66, 92), paint, 5)
    pen.box((43, 9, 57, 15), STEEL, 1)
    pen.box((37, 50, 63, 84), shade(paint, -0.6), 2)
    if thing.full:
        pen.box((37, 84 - 34 * thing.full, 63, 84), WATER, 2)
    pen.stroke((47, 18, 47, 31, 40, 39, 39, 46), shade(paint, 0.55), 1.8)


def _vase(pen: Pen, thing: Thing, paint: Colour) -> None:
    for x, y in ((32, 14), (50, 9), (68, 15)):
        pen.stroke((50, 40, x, y), (50, 100, 45), 1.6)
        for petal in range(6):
            pen.dot(x + 4.5 * cos(petal * pi / 3), y + 4.5 * sin(petal * pi / 3), 3, (250, 225, 228))
        pen.dot(x, y, 2.5, (225, 150, 50))
    pen.shape((37, 33, 63, 33, 57, 45, 60, 54, 40, 54, 43, 45), paint)
    pen.oval((26, 47, 74, 90), paint)
    pen.box((38, 85, 62, 92), paint, 2)
    pen.arc((26, 52, 74, 74), (15, 165), WHITE, 1.5)
    pen.arc((31, 52, 69, 86), (185, 240), shade(paint, 0.5), 2.5)


def _apple(pen: Pen, thing: Thing, paint: Colour) -> None:
    if thing.sliced:
        for piece in range(4):
            x = 50 + (piece - 1.5) * 19 * thing.sliced
            pen.oval((x - 18, 42, x + 18, 92), paint)
            pen.oval((x - 10, 45, x + 16, 89), (250, 240, 200))
            pen.oval((x + 1, 63, x + 5, 71), (80, 45, 20))
        return
    pen.oval((20, 37, 62, 92), paint)
    pen.oval((38, 37, 80, 92), paint)
    for step in range(1, 9):
        pen.dot(46 - step, 62 - step, 22 - 2.4 * step, shade(paint, 0.006 * step**2))
    pen.oval((43, 39, 57, 45), shade(paint, -0.45))
    pen.stroke((50, 42, 51, 34, 54, 28), shade(WOOD, -0.4), 2.2)
    pen.shape((52, 34, 58, 26, 69, 25, 63, 33), (40, 110, 40))


def _book(pen: Pen, thing: Thing, paint: Colour) -> None:
    spine = 28 + 22 * thing.open
    edge = spine + 46 * cos(pi * thing.open)
    pen.box((spine - 2, 30, spine + 46, 92), shade(paint, -0.15), 1)
    pen.box((spine, 33, spine + 42, 87), WHITE)
    for y in range(39, 84, 4):
        pen.stroke((spine + 5, y, spine + 37, y), shade(WHITE, -0.6), 0.9)
    if edge > spine:
        pen.box((spine - 2, 27, edge, 85), paint, 1)
        pen.stroke((spine + 3, 28, spine + 3, 84), shade(paint, -0.4), 1.2)
        for y in (40, 47, 72):
            pen.stroke((spine + 0.3 * (edge - spine), y, edge - 0.2 * (edge - spine), y), WHITE, 2.5)
    elif edge < spine - 10:
        pen.box((edge, 30, spine, 92), paint, 1)
        pen.box((edge + 5, 33, spine - 0.7, 87), WHITE)
        for y in range(39, 84, 4):
            pen.stroke((edge + 9, y, spine - 5, y), shade(WHITE, -0.6), 0.9)


def _laptop(pen: Pen, thing: Thing, paint: Colour) -> None:
    pen.box((8, 87, 92, 92), shade(paint, -0.4), 2)
    pen.shape((18, 64, 82, 64, 92, 88, 8, 88), paint)
    for row, column in product(range(4), range(11)):
        x, y = 50 + (column - 5) * (5.2 + 0.3 * row), 66.5 + 3.5 * row
        pen.box((x - 2.1, y, x + 2.1, y + 2.5), BLACK)
    pen.box((41, 82, 59, 86.5), shade(paint, 0.4), 1)
    lip, flare = 86 - 68 * thing.open, 10 - 8 * thing.open
    pen.shape((18, 64, 82, 64, 82 + flare, lip, 18 - flare, lip), paint)
    if lip > 64:
        pen.oval((45, (60 + lip) / 2, 55, (68 + lip) / 2), WHITE)
    elif lip < 54:
        pen.box((21, lip + 4, 79, 61), mix(BLACK, (190, 225, 255), thing.on))
    if thing.on > 0.5:
        pen.box((26, 27, 58, 51), WHITE)
        pen.box((26, 27, 58, 31), (70, 110, 170))
        for y in (36, 41, 46):
            pen.stroke((29, y, 54, y), BLACK, 1)
            pen.box((64, 2 * y - 44, 72, 2 * y - 37), (240, 150, 60), 1)


def _microwave(pen: Pen, thing: Thing, paint: Colour) -> None:
    pen.shape((14, 30, 86, 30, 93, 38, 7, 38), shade(paint, 0.3))
    pen.box((7, 38, 93, 91), paint, 2)
    pen.box((75, 43, 89, 50), mix(BLACK, (120, 255, 200), thing.on))
    for row, column in product(range(5), range(3)):
        pen.box((75 + 5 * column, 54 + 6 * row, 78.5 + 5 * column, 57.5 + 6 * row), WHITE)
    pen.box((11, 43, 70, 86), shade(WHITE, -0.3))
    pen.box((19, 47, 62, 74), WHITE)
    pen.oval((22, 74, 59, 84), WHITE)
    edge, flare = 71 - 70 * thing.open, 8 * thing.open
    pen.shape((10, 41, edge, 41 - flare, edge, 88 + flare, 10, 88), shade(paint, -0.3))
    if edge > 30:
        pen.box((14, 46, edge - 9, 83), mix(BLACK, (255, 200, 110), thing.on), 2)
        pen.stroke((edge - 4, 48, edge - 4, 81), STEEL, 2.2)
    if thing.on > 0.5:
        pen.oval((27, 60, 49, 77), WOOD)
        pen.oval((20, 72, 56, 80), WHITE)


DRAWINGS = {
    "cup": _cup,
    "bowl": _bowl,
    "bottle": _bottle,
    "vase": _vase,
    "apple": _apple,
    "book": _book,
    "laptop": _laptop,
    "microwave": _microwave,
}

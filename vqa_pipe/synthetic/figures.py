"""Draw a person, face on, in the pose that an action has at some point of its cycle."""

from dataclasses import dataclass
from functools import lru_cache
from math import cos, pi, radians, sin

from PIL import Image

from vqa_pipe.synthetic.pen import BLACK, Colour, Pen

CYCLE = 12  # frames
STANDING, WALKING, WAVING, JUMPING, SQUATTING = "standing", "walking", "waving", "jumping", "squatting"


@dataclass(frozen=True)
class Look:
    size: int  # the side of the sprite, in pixels
    skin: Colour
    shirt: Colour
    trousers: Colour


@lru_cache(maxsize=256)
def picture_of(look: Look, gait: str, frame: int) -> Image.Image:
    """The feet are at the bottom. Walking looks the same in both directions."""
    swing = sin(2 * pi * frame / CYCLE)
    bend = (1 - cos(2 * pi * frame / CYCLE)) / 2 if gait == SQUATTING else 0
    hip = 62 + 16 * bend
    shoulder = hip - 28
    pen = Pen(look.size)
    for side in (-1, 1):
        step = max(0, side * swing) if gait == WALKING else 0
        knee = 50 + side * (8 + 13 * bend + 4 * step), 79 + 5 * bend - 8 * step
        pen.stroke((50 + side * 5, hip, *knee, 50 + side * 9, 95 - 12 * step), look.trousers, 9)
        upper, lower = _arm_angles(gait, side, swing)
        elbow = 50 + side * (11 + 13 * sin(upper)), shoulder + 2 + 13 * cos(upper)
        hand = elbow[0] + side * 13 * sin(lower), elbow[1] + 13 * cos(lower)
        pen.stroke((50 + side * 11, shoulder + 2, *elbow, *hand), look.shirt, 7)
        pen.dot(*hand, 4.2, look.skin)
    pen.box((38, shoulder - 2, 62, hip + 2), look.shirt, 5)
    pen.dot(50, shoulder - 12, 9.5, look.skin)
    pen.arc((40, shoulder - 22.5, 60, shoulder - 2.5), (190, 350), BLACK, 4.5)
    for side in (-1, 1):
        pen.dot(50 + side * 3.5, shoulder - 12, 1.2, BLACK)
    return pen.sprite(0.1)


def _arm_angles(gait: str, side: int, swing: float) -> tuple[float, float]:
    """Of the upper arm and the forearm, outwards from hanging straight down."""
    if gait == WAVING:
        return radians(125), radians(160 + 45 * swing)
    sway = 14 * side * swing if gait == WALKING else 0
    return radians(28 + sway), radians(15 + sway)

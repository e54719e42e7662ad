"""Draw smooth, shaded sprites on a square whose sides run from 0 to 100, with y downwards."""

import numpy as np
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, right, bottom

OVERSAMPLING = 2
PAINTS: dict[str, Colour] = {
    "red": (215, 30, 35),
    "green": (45, 170, 55),
    "yellow": (248, 214, 30),
    "blue": (30, 80, 220),
    "purple": (150, 50, 190),
}
WHITE, BLACK, STEEL = (245, 245, 240), (22, 22, 26), (175, 180, 188)
WATER, WOOD = (130, 220, 250), (150, 98, 52)


def shade(colour: Colour, amount: float) -> Colour:
    """Towards black for an amount below 0, and towards white for one above."""
    return mix(colour, (255, 255, 255) if amount > 0 else (0, 0, 0), abs(amount))


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


class Pen:
    def __init__(self, pixels: int) -> None:
        self.image = Image.new("RGBA", (pixels * OVERSAMPLING,) * 2)
        self._draw = ImageDraw.Draw(self.image)
        self._unit = self.image.width / 100

    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._scaled(box), round(radius * self._unit), colour)

    def oval(self, box: Box, colour: Colour) -> None:
        self._draw.ellipse(self._scaled(box), colour)

    def dot(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.oval((x - radius, y - radius, x + radius, y + radius), colour)

    def arc(self, box: Box, degrees: tuple[float, float], colour: Colour, width: float) -> None:
        """Clockwise from three o'clock. A width beyond the radius fills the sector."""
        self._draw.arc(self._scaled(box), *degrees, colour, round(width * self._unit))

    def shape(self, xy: tuple[float, ...], colour: Colour) -> None:
        self._draw.polygon(self._scaled(xy), colour)

    def stroke(self, xy: tuple[float, ...], colour: Colour, width: float) -> None:
        """A line with round ends and joints."""
        self._draw.line(self._scaled(xy), colour, max(1, round(width * self._unit)))
        for x, y in zip(xy[::2], xy[1::2], strict=True):
            self.dot(x, y, width / 2, colour)

    def sprite(self, roundness: float = 0.25) -> Image.Image:
        """The drawing, lit from the upper left as if it bulged by `roundness`."""
        pixels = np.array(self.image.reduce(OVERSAMPLING))
        across = np.linspace(-1, 1, len(pixels), dtype=np.float32)
        light = 1.05 - roundness * (3 * (across + 0.15) ** 2 + 0.2 * across[:, None])
        pixels[..., :3] = (pixels[..., :3] * light.clip(0.45)[..., None]).clip(0, 255)
        return Image.fromarray(pixels)

    def _scaled(self, xy: tuple[float, ...]) -> list[int]:
        return [round(value * self._unit) for value in xy]

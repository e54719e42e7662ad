"""Pictures to calibrate on, which need no data: "dead leaves", whose statistics are those of photographs."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 224


def generated_input(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """uint8 (1, H, W, 3), or (1, T, H, W, 3), in which the camera pans."""
    rng = np.random.default_rng(seed)
    *steps, height, width, _ = shape
    scene, pace = np.asarray(_dead_leaves(rng).resize((width, height))), rng.normal(0, 2, 2)
    pictures = [np.roll(scene, (pace * step).astype(int), (0, 1)) for step in range(steps[-1])]
    return np.reshape(pictures, shape)


def _dead_leaves(rng: np.random.Generator) -> Image.Image:
    """Shapes of all sizes fall on one another. Light, contrast, colour, grain and focus vary."""
    picture = Image.new("RGB", (SIDE, SIDE))
    pen = ImageDraw.Draw(picture)
    light, contrast, colour = rng.uniform(40, 215), rng.uniform(0.3, 1.5), rng.uniform(0.1, 1)
    smallest = rng.choice([2, 4, 10, 25]) / SIDE
    for size in SIDE * smallest / np.sqrt(rng.uniform(smallest**2, 1, 30 + int(0.4 / smallest**2))):
        shade = light + contrast * (rng.normal(0, 60) + colour * rng.normal(0, 45, 3))
        paint, middle = tuple(shade.clip(0, 255).astype(int)), rng.uniform(0, SIDE, 2)
        reach, kind = size * rng.uniform(0.2, 2, 2), rng.integers(3)
        if kind:
            (pen.ellipse if kind == 1 else pen.rectangle)([*(middle - reach), *(middle + reach)], paint)
        else:
            pen.polygon([tuple(corner) for corner in rng.normal(middle, 1.5 * size, (3, 2))], paint)
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.2)))

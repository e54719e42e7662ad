"""The cells that AVA's files and the tube table share."""

import math
from collections.abc import Sequence

LATEST = 10**6  # seconds or frames
SLACK = 0.5  # of the picture: a box may overhang it, but one that is far outside is in other units


def number(cell: str, what: str) -> float:
    """Raises ValueError with a message for the user."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"the {what} {cell[:40]!r} is not a number")
    return value


def box_in(cells: Sequence[str], width: float = 1, height: float = 1) -> tuple[float, ...]:
    x1, y1, x2, y2 = (number(cell, "coordinate") for cell in cells)
    box = x1 / width, y1 / height, x2 / width, y2 / height
    if min(box) < -SLACK or max(box) > 1 + SLACK:
        raise ValueError(
            f"the box {', '.join(cells)} is far outside the picture; write fractions from 0 to 1 or, in a "
            "tube table, pixels with `width` and `height` columns"
        )
    return box

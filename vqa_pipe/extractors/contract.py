"""What the pipeline needs from an extractor. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    from vqa_pipe.extractors.runtime import Runtime

Kind = Literal["regions", "frames", "motion"]


@dataclass(frozen=True)
class Choice:
    """A user's request for one stream. It is plain data, so it travels to workers and into stores."""

    kind: Kind
    model: str
    fps: float  # pictures a second that the model is fed
    whole_picture: bool = False  # frames and motion: squeeze the picture in, instead of cropping it
    max_regions: int = 36
    min_score: float = 0.2
    class_names: tuple[str, ...] | None = None  # for a detector with the user's own checkpoint
    weights_dir: str | None = None  # look here before the publisher's cache
    grid: bool = False  # motion: also keep the space-time grid, of the whole picture
    fast: bool = False  # allow 8-bit integers, and reuse a result while the picture barely changes


@dataclass
class Model:
    """A loaded extractor. Several threads may call `run` at once.

    `run` takes at most `batch_size` inputs of one shape: uint8 (B, H, W, 3), or (B, window, H, W, 3)
    for motion. For each input it gives arrays whose first axis is the rows that the input adds:

    - frames and motion: `features` (1, D) and, if the choice asks for it, `grid` (1, T, H, W, C)
    - regions, best score first, where n may be 0: `features` (n, D), `boxes` (n, 4) as xyxy from 0 to 1,
      `scores` (n,) and `labels` (n,), which are positions in the recipe's `labels`

    An input's result never depends on its neighbours in the batch.
    """

    run: Callable[[np.ndarray], list[dict[str, np.ndarray]]]
    batch_size: int  # lowered by whoever finds that it does not fit in memory


@dataclass(frozen=True)
class Extractor:
    """A model whose weights are at hand, but not yet loaded.

    `recipe` is JSON, and holds all that decides the numbers and nothing else: the kind, model, weights
    hash, preprocessing, rate and, for regions, the limits and `labels`. It holds no path, device,
    precision or library version, so the same weights give the same recipe on any machine.
    """

    recipe: dict[str, Any]
    view: View
    load: Callable[["Runtime"], Model]
    window: int = 1  # consecutive pictures in one input

    def blank_batch(self) -> np.ndarray:
        """One black input, to see whether the model works."""
        window = (self.window,) if self.recipe["kind"] == "motion" else ()
        return np.zeros((1, *window, *(self.view.crop or self.view.scaled_size(240, 320)), 3), np.uint8)

"""What frames and motion extractors share: one network, and one vector for each input."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.network import Network, Normalisation
from vqa_pipe.extractors.recipe import make_recipe
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    import torch

MOTION_WINDOW = 16
PICTURES_PER_GPU_BATCH = 128
PICTURES_PER_CPU_BATCH = 4  # a CPU gains nothing from more, and short calls keep every core busy


def pooled_extractor(
    choice: Choice,
    *,
    name: str,
    weights_sha256: str,
    view: View,
    pixels: Normalisation,
    build: Callable[[], "torch.nn.Module"],
    definition: object,
) -> Extractor:
    """`build` gives a module from (B, 3, H, W), or (B, 3, window, H, W) for motion, to (B, D). If the
    choice asks for the grid, it gives a `WithGrid`.

    `view` is the published one, ending in a crop. `definition` is JSON that changes with `build`'s code.
    """
    size = view.crop
    assert size is not None
    if choice.whole_picture or choice.grid:
        view = replace(view, short_side=None, stretch=size, crop=None)
    recipe = make_recipe(choice, name, weights_sha256, view, pixels)
    window = 1
    if choice.kind == "motion":
        window = recipe["window"] = MOTION_WINDOW
    if choice.grid:
        recipe["grid"], definition = True, [definition, "grid"]
    arrays = ("features", "grid") if choice.grid else ("features",)
    shape = (1, *size, 3) if window == 1 else (1, window, *size, 3)
    network = Network(name, [weights_sha256, definition], build, shape, pixels=pixels, int8=choice.fast)

    def load(runtime: Runtime) -> Model:
        engine = runtime.load(network)

        def run(batch: np.ndarray) -> list[dict[str, np.ndarray]]:
            outputs = dict(zip(arrays, engine.run(batch), strict=True))
            return [{name: rows[at, None] for name, rows in outputs.items()} for at in range(len(batch))]

        pictures = runtime.batch_size(PICTURES_PER_CPU_BATCH, PICTURES_PER_GPU_BATCH)
        return Model(run, batch_size=max(1, pictures // window))

    return Extractor(recipe, view, load, window)

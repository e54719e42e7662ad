"""Motion from I3D, with Kinetics RGB weights from a file that the user names."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import weights
from vqa_pipe.extractors.contract import Choice, Extractor
from vqa_pipe.extractors.network import Normalisation
from vqa_pipe.extractors.pooled import pooled_extractor
from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    import torch

NAMES = ("i3d:FILE",)
DEFINITION = 1
GRID_LAYERS = 13  # up to Mixed_4f, the last before the final halving


def find(choice: Choice) -> Extractor | None:
    name, _, file = choice.model.partition(":")
    if name != "i3d":
        return None
    if not file:
        raise UsageError("I3D needs a weights file: write i3d:FILE")
    path = weights.user_file(file, choice.weights_dir)
    return pooled_extractor(
        choice,
        name=name,
        weights_sha256=weights.sha256(path),
        view=View(choice.fps, short_side=256, crop=(224, 224)),
        pixels=Normalisation(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)),
        build=partial(_build, path, choice.grid),
        definition=DEFINITION,
    )


def _build(path: Path, grid: bool) -> "torch.nn.Module":
    from vqa_pipe.extractors.grid_network import WithGrid
    from vqa_pipe.extractors.i3d_network import load_i3d

    model = load_i3d(path)
    return WithGrid(model[:GRID_LAYERS], model[GRID_LAYERS:]) if grid else model

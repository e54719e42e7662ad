"""Motion from torchvision's 3D-CNNs, with their Kinetics-400 weights and published preprocessing."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vqa_pipe.extractors import weights
from vqa_pipe.extractors.contract import Choice, Extractor
from vqa_pipe.extractors.network import Normalisation
from vqa_pipe.extractors.pooled import pooled_extractor
from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    import torch

# The weights file, the height and width that pictures are stretched to, and the side of the crop.
MODELS = {
    "s3d": ("s3d-d76dad2f.pth", (256, 256), 224),
    "r2plus1d_18": ("r2plus1d_18-91a641e6.pth", (128, 171), 112),
    "r3d_18": ("r3d_18-b3b3357e.pth", (128, 171), 112),
}
NAMES = tuple(MODELS)
KINETICS = Normalisation(mean=(0.43216, 0.394666, 0.37645), std=(0.22803, 0.22145, 0.216989))
DEFINITION = 1
# What comes before the final halving, and so makes the grid.
S3D_GRID_LAYERS = 13
RESNET_GRID_STAGES = ("stem", "layer1", "layer2", "layer3")


def find(choice: Choice) -> Extractor | None:
    if choice.model not in MODELS:
        return None
    file, stretch, crop = MODELS[choice.model]
    path = weights.torchvision_file(file, choice.weights_dir)
    return pooled_extractor(
        choice,
        name=choice.model,
        weights_sha256=weights.sha256(path),
        view=View(choice.fps, stretch=stretch, crop=(crop, crop)),
        pixels=KINETICS,
        build=partial(_build, choice.model, path, choice.grid),
        definition=DEFINITION,
    )


def _build(name: str, path: Path, grid: bool) -> "torch.nn.Module":
    import torchvision
    from torch import nn

    from vqa_pipe.extractors import checkpoint
    from vqa_pipe.extractors.grid_network import WithGrid

    model = torchvision.models.get_model(name, weights=None)
    checkpoint.load(model, checkpoint.read(path), path)
    setattr(model, "classifier" if name == "s3d" else "fc", nn.Identity())
    if not grid:
        return model
    if name == "s3d":
        early, model.features = model.features[:S3D_GRID_LAYERS], model.features[S3D_GRID_LAYERS:]
    else:
        early = nn.Sequential(*map(model.get_submodule, RESNET_GRID_STAGES))
        for stage in RESNET_GRID_STAGES:
            setattr(model, stage, nn.Identity())
    return WithGrid(early, model)

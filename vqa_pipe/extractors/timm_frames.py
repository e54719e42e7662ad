"""Frames: the pooled features of any timm model, with the preprocessing published beside its weights."""

import difflib
import json
import math
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors import cache, weights
from vqa_pipe.extractors.contract import Choice, Extractor
from vqa_pipe.extractors.network import Normalisation
from vqa_pipe.extractors.pooled import pooled_extractor
from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    import torch

NAMES = ("timm/resnet50.a1_in1k", "resnet50", "any other pretrained timm model")
DEFINITION = 1


def find(choice: Choice) -> Extractor | None:
    name = choice.model.removeprefix("timm/")
    timm_version = metadata.version("timm")
    if not ("." in name and weights.local_hub_file(f"timm/{name}", "config.json", choice.weights_dir)):
        name = cache.remembered("timm-names", [name, timm_version], partial(_with_tag, name))
    if not name:
        return None
    path = weights.hub_file(f"timm/{name}", "model.safetensors", choice.weights_dir)
    config_path = weights.hub_file(f"timm/{name}", "config.json", choice.weights_dir)
    try:
        config = json.loads(config_path.read_bytes())
        published = config["pretrained_cfg"]
        view = _view(choice, published)
        pixels = Normalisation(tuple(published["mean"]), tuple(published["std"]))
    except (ValueError, KeyError) as error:
        raise VqaPipeError(f"{config_path} is not a timm model's configuration: {error!r}") from error
    return pooled_extractor(
        choice,
        name=f"timm/{name}",
        weights_sha256=weights.sha256(path),
        view=view,
        pixels=pixels,
        build=partial(_build, name, path),
        definition=[DEFINITION, timm_version],
    )


def _with_tag(name: str) -> str:
    """`resnet50` becomes `resnet50.a1_in1k`: timm says which weights are an architecture's default."""
    import timm

    known = timm.list_pretrained()
    if name in known:
        return name
    default = timm.get_pretrained_cfg(name) if "." not in name and timm.is_model(name) else None
    if default and f"{name}.{default.tag}" in known:
        return f"{name}.{default.tag}"
    if near := difflib.get_close_matches(name, known, cutoff=0.55):
        raise UsageError(f"timm has no pretrained model {name!r}. The nearest it knows: {', '.join(near)}.")
    return ""


def _view(choice: Choice, published: dict[str, Any]) -> View:
    """The same steps as timm's `transforms_imagenet_eval`."""
    _, height, width = published["input_size"]
    scaled = [math.floor(side / (published.get("crop_pct") or 0.875)) for side in (height, width)]
    mode = published.get("crop_mode", "center")
    if not choice.whole_picture and (mode == "border" or (mode == "center" and height != width)):
        raise UsageError(f"{choice.model} fits pictures in a way that is not supported. Use --whole-picture.")
    return View(
        choice.fps,
        short_side=None if mode == "squash" else scaled[0],
        stretch=(scaled[0], scaled[1]) if mode == "squash" else None,
        crop=(height, width),
        interpolation="bilinear" if published.get("interpolation") == "bilinear" else "bicubic",
    )


def _build(name: str, path: Path) -> "torch.nn.Module":
    import timm
    import torch

    from vqa_pipe.extractors import checkpoint

    class PreLogits(torch.nn.Module):
        def __init__(self, classifier: Any) -> None:
            super().__init__()
            self.classifier = classifier

        def forward(self, pictures: torch.Tensor) -> torch.Tensor:
            return self.classifier.forward_head(self.classifier.forward_features(pictures), pre_logits=True)

    # Given the tensors, timm fetches nothing. It renames older checkpoints' keys and loads strictly.
    source = {"state_dict": checkpoint.read(path), "custom_load": False}
    with checkpoint.fitting(path):
        return PreLogits(timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source))

"""Every model by name. Importing this, and resolving a model that is on the machine, imports no torch."""

import math
from importlib import metadata
from typing import Protocol

from vqa_pipe import plugins
from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import cache, detectron, detr, faster_rcnn, i3d, timm_frames, torchvision_motion
from vqa_pipe.extractors.adoption import adopt
from vqa_pipe.extractors.contract import Choice, Extractor, Kind


class Family(Protocol):
    """A module of related models."""

    @property
    def NAMES(self) -> tuple[str, ...]:
        """What a user may type, for messages."""

    def find(self, choice: Choice) -> Extractor | None:
        """The extractor, or None if the model is not one of this family's."""


FAMILIES: dict[Kind, tuple[Family, ...]] = {
    "regions": (faster_rcnn, detr, detectron),
    "frames": (timm_frames,),
    "motion": (torchvision_motion, i3d),
}

PRESETS: dict[str, dict[Kind, str | None]] = {
    "standard": {"regions": "fasterrcnn_resnet50_fpn", "frames": "timm/resnet50.a1_in1k", "motion": "s3d"},
    "light": {"regions": "facebook/detr-resnet-50", "frames": "timm/resnet50.a1_in1k", "motion": None},
}


def resolve(choice: Choice) -> Extractor:
    """Find or download the chosen model's weights, without loading them."""
    _check(choice)
    if plugin := _plugin_for(choice):
        return adopt(plugin, choice)
    for family in FAMILIES[choice.kind]:
        if extractor := family.find(choice):
            return extractor
    known = ", ".join(model_names(choice.kind))
    raise UsageError(f"Unknown {choice.kind} model {choice.model!r}. Known: {known}.")


def model_names(kind: Kind) -> list[str]:
    return list(dict.fromkeys([*_listed(kind), *plugins.names(kind)]))


def is_built_in(kind: Kind, name: str) -> bool:
    def in_timm() -> str:
        import timm

        return name if timm.is_model(name) else ""

    if name == "none" or name in (each.partition(":")[0] for each in _listed(kind)):
        return True
    return kind == "frames" and bool(cache.remembered("in-timm", [name, metadata.version("timm")], in_timm))


def _listed(kind: Kind) -> list[str]:
    return [name for family in FAMILIES[kind] for name in family.NAMES]


def _plugin_for(choice: Choice) -> plugins.Plugin | None:
    name = choice.model.partition(":")[0]
    may_be = plugins.NAME.fullmatch(name) and name not in _listed(choice.kind)
    if may_be and name in plugins.names(choice.kind) and not is_built_in(choice.kind, name):
        return plugins.find(choice.kind, name)
    return None


def _check(choice: Choice) -> None:
    if not 0 < choice.fps < math.inf:
        raise UsageError(f"The {choice.kind} rate must be above 0 pictures a second, not {choice.fps}")
    if choice.max_regions < 1:
        raise UsageError(f"The number of regions must be at least 1, not {choice.max_regions}")
    if not 0 <= choice.min_score <= 1:
        raise UsageError(f"The least score must be from 0 to 1, not {choice.min_score}")
    if choice.kind == "regions" and choice.class_names is not None and ":" not in choice.model:
        raise UsageError(f"Class names go with your own checkpoint (NAME:FILE), not with {choice.model}")

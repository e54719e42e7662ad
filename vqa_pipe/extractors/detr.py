"""Regions from DETR. A region's feature is its query's final decoder state, of 256 numbers."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors import weights
from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.network import IMAGENET, Network
from vqa_pipe.extractors.recipe import make_recipe
from vqa_pipe.extractors.regions import best_regions
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.view import View

if TYPE_CHECKING:
    import torch

NAMES = ("facebook/detr-resnet-50",)
DEFINITION = 1


def find(choice: Choice) -> Extractor | None:
    if choice.model not in NAMES:
        return None
    path = weights.hub_file(choice.model, "model.safetensors", choice.weights_dir)
    labels = _labels(weights.hub_file(choice.model, "config.json", choice.weights_dir))
    digest = weights.sha256(path)
    view = View(choice.fps, short_side=480, max_long_side=1333)
    build = partial(_build, path, len(labels))
    network = Network(
        choice.model, [digest, DEFINITION], build, (1, 224, 288, 3), (1, 2), IMAGENET, choice.fast
    )

    def load(runtime: Runtime) -> Model:
        engine = runtime.load(network)

        def run(batch: np.ndarray) -> list[dict[str, np.ndarray]]:
            return [_regions(choice, *outputs) for outputs in zip(*engine.run(batch), strict=True)]

        return Model(run, runtime.batch_size(on_cpu=1, on_gpu=16))

    return Extractor(make_recipe(choice, choice.model, digest, view, IMAGENET, labels=labels), view, load)


def _labels(config: Path) -> list[str]:
    try:
        names = {int(index): name for index, name in json.loads(config.read_bytes())["id2label"].items()}
    except (ValueError, KeyError) as error:
        raise VqaPipeError(f"{config} is not a DETR configuration: {error!r}") from error
    return [names.get(index, "N/A") for index in range(max(names) + 1)]


def _regions(
    choice: Choice, states: np.ndarray, class_logits: np.ndarray, box_logits: np.ndarray
) -> dict[str, np.ndarray]:
    """One picture's queries: (Q, 256), (Q, classes + 1) with "no object" last, and (Q, 4) as cxcywh."""
    odds = np.exp(class_logits - class_logits.max(axis=1, keepdims=True))
    chances = (odds / odds.sum(axis=1, keepdims=True))[:, :-1]
    centres, sizes = np.hsplit(0.5 + np.tanh(box_logits / 2) / 2, 2)  # a sigmoid that cannot overflow
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    return best_regions(
        choice, features=states, boxes=boxes, scores=chances.max(axis=1), labels=chances.argmax(axis=1)
    )


def _build(path: Path, classes: int) -> "torch.nn.Module":
    from vqa_pipe.extractors.detr_network import load_detr

    return load_detr(path, classes)

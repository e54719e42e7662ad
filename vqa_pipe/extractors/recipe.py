"""Write down what decides an extractor's numbers."""

import json
from dataclasses import asdict
from typing import Any

from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.network import Normalisation
from vqa_pipe.extractors.view import View

FAST_VERSION = 1  # raise it when `--fast` approximates in another way


def make_recipe(
    choice: Choice, model: str, weights_sha256: str, view: View, pixels: Normalisation, **more: Any
) -> dict[str, Any]:
    """`model` is the canonical name, without any path. The result equals itself after a trip through JSON."""
    steps = asdict(view) | asdict(pixels)
    recipe = {
        "kind": choice.kind,
        "model": model,
        "weights_sha256": weights_sha256,
        "fps": float(steps.pop("fps")),
        "preprocessing": {step: value for step, value in steps.items() if value is not None},
    }
    if choice.kind == "regions":
        recipe |= {"max_regions": choice.max_regions, "min_score": float(choice.min_score)}
    if choice.fast:
        recipe["fast"] = FAST_VERSION
    return json.loads(json.dumps(recipe | more))

"""A plugin's extractor, with its recipe completed and its results checked."""

import json
from dataclasses import replace

import numpy as np

from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.plugins import Plugin


def adopt(plugin: Plugin, choice: Choice) -> Extractor:
    with plugin.blamed():
        extractor = plugin.load()(choice)
        if not isinstance(extractor, Extractor):
            raise TypeError(f"it gave a {type(extractor).__name__} in place of an Extractor")
        known = {"kind": choice.kind, "model": plugin.name, "fps": float(extractor.view.fps)}
        recipe = json.loads(json.dumps(known | extractor.recipe))
        if choice.kind == "regions":
            if "labels" not in recipe:
                raise ValueError("its recipe has no `labels`")
            recipe |= {"max_regions": choice.max_regions, "min_score": float(choice.min_score)}

    def load(runtime: Runtime) -> Model:
        with plugin.blamed():
            model = extractor.load(runtime)
            # After this trial, what goes wrong in a batch is handled as it is for any model.
            (rows,) = model.run(adopted.blank_batch())
            _check_rows(choice, rows)
        return model

    adopted = replace(extractor, recipe=recipe, load=load)
    return adopted


def _check_rows(choice: Choice, rows: dict[str, np.ndarray]) -> None:
    axes = {"features": 2, "grid": 5} if choice.grid else {"features": 2}
    if choice.kind == "regions":
        axes |= {"boxes": 2, "scores": 1, "labels": 1}
    count = len(rows["features"]) if choice.kind == "regions" else 1
    shapes = {name: tuple(values.shape) for name, values in rows.items()}
    fits = {name: (len(shape), shape[:1]) for name, shape in shapes.items()}
    if fits != {name: (number, (count,)) for name, number in axes.items()}:
        raise ValueError(f"its model gave {shapes} for one input, which is not what `Model` describes")

"""A run reads only features that were made as its training features were."""

from collections.abc import Mapping
from typing import Any

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import Location, find_store
from vqa_pipe.pipeline.store.part import differences
from vqa_pipe.pipeline.store.reader import Store


def pinned_features(record: RunRecord) -> dict[str, Any]:
    return {**record.features["events"]["inputs"], **record.features}


def open_for(record: RunRecord, store: Location) -> Store:
    """The store's streams that have the run's recipes, under whatever names."""
    index = Index(find_store(store))
    names: dict[str, str] = {}
    for kind, pinned in pinned_features(record).items():
        same = [stream for stream, part in index.streams.items() if part.recipe == pinned["recipe"]]
        if not same:
            raise VqaPipeError(f"{index.folder} lacks the run's {kind}: {_way_out(index, kind, pinned)}")
        names[kind] = pinned["stream"] if pinned["stream"] in same else same[0]
    return Store(index, names)


def _way_out(index: Index, kind: str, pinned: Mapping[str, Any]) -> str:
    recipe = pinned["recipe"]
    if kind == "events":
        settings = {name: value for name, value in recipe.items() if name not in ("kind", "inputs")}
        options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
        return f"run `vqa-pipe segment {options}`"
    if stored := index.streams.get(pinned["stream"]):
        return f"in the store, {differences(stored.recipe, recipe)}"
    return f"run `vqa-pipe extract --{kind} {pinned['options']['model']}`"

"""A run reads only features that were made as its training features were."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.run import RunRecord, read_run
from vqa_pipe.heads.settings import TUBER
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import redact
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Stream, Video, how_to_add_grid
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import Location, find_store
from vqa_pipe.pipeline.store.part import differences
from vqa_pipe.pipeline.store.reader import Store


def read_qa_run(run: Path) -> RunRecord:
    record = read_run(run)
    if record.settings.head == TUBER:
        raise UsageError(f"the run {run} finds action tubes and answers no questions; use `vqa-pipe detect`")
    return record


def pin_features(store: Store) -> dict[str, Any]:
    """JSON for a run, by kind. Events name their inputs too, which need not be the streams that it reads."""

    def pin(stream: str) -> dict[str, Any]:
        part = store.index.streams[stream]
        return {"stream": stream, "recipe": part.recipe, "options": part.options}

    features = {kind: pin(stream) for kind, stream in store.streams.items() if kind != "tubes"}
    if events := features.get("events"):
        events["inputs"] = {kind: pin(stream) for kind, stream in events["options"].items() if stream}
    return features


def pinned_features(record: RunRecord) -> dict[str, Any]:
    """By kind: what the head reads and, of the other kinds, what its events were cut from."""
    return {**record.features.get("events", {}).get("inputs", {}), **record.features}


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


def extract_as_in_run(
    record: RunRecord, clip: Clip, store: Location, device: str, weights: Location | None
) -> None:
    """Extract and segment a new clip into `store`, by the recipes that the run pins."""
    from vqa_pipe.pipeline.extraction.execution import Execution
    from vqa_pipe.pipeline.extraction.options import from_options
    from vqa_pipe.pipeline.extraction.stage import extract_clips
    from vqa_pipe.pipeline.segmentation.stage import segment_again

    if any("imported" in stream["recipe"] for stream in pinned_features(record).values()):
        raise VqaPipeError(
            "the run was trained on imported features, which vqa-pipe cannot compute for "
            f"{redact(clip.video_id)}; add that video's features with `vqa-pipe import`, and ask by its id"
        )
    events = record.features.get("events")
    needed = [*record.features.values(), *(events["inputs"].values() if events else ())]
    choices = {each["stream"]: from_options(each["options"]) for each in needed if each is not events}
    if weights is not None:
        choices = {name: replace(choice, weights_dir=os.fspath(weights)) for name, choice in choices.items()}
    for reason in extract_clips([clip], store, choices, Execution(device=device)).failed.values():
        raise VqaPipeError(reason)
    if events:
        segment_again(Index(find_store(store)), events["recipe"], events["options"], [clip.video_id])


def blank_videos(questions: Iterable[Question]) -> dict[str, Video]:
    """What a blind head is shown when there is no store. Its run pins no features."""
    streams = {"events": Stream({}, {"spans": np.zeros((1, 2))})}
    return {question.video_id: Video(question.video_id, math.inf, streams) for question in questions}


def _way_out(index: Index, kind: str, pinned: Mapping[str, Any]) -> str:
    recipe = pinned["recipe"]
    if "imported" in recipe or (kind == "events" and "method" not in recipe):
        return "they came from `vqa-pipe import`"
    if kind == "events":
        settings = {
            name: value for name, value in recipe.items() if name not in ("kind", "inputs", "revision")
        }
        options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
        return f"run `vqa-pipe segment {options}`"
    if recipe.get("grid") and not any(part.recipe.get("grid") for part in index.streams.values()):
        return f"it has no grid; {how_to_add_grid(pinned['options']['model'])}"
    if stored := index.streams.get(pinned["stream"]):
        return f"in the store, {differences(stored.recipe, recipe)}"
    return f"run `vqa-pipe extract --{kind} {pinned['options']['model']}`"

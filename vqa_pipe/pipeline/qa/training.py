"""`train`: fit a head on a store, and pin the recipes that it saw."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.manifests.questions import read_questions
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import open_store

if TYPE_CHECKING:
    from vqa_pipe.heads.trainer import Epoch


def train(
    qa: Location,
    out: Location,
    store: Location = DEFAULT_STORE,
    *,
    read: Mapping[str, str] | None = None,
    on_epoch: Callable[["Epoch"], None] | None = None,
    **settings: Any,
) -> RunRecord:
    """Fit a head with `settings` (see `TrainSettings`). `read` names the stream to use for a kind."""
    chosen = TrainSettings(**settings)
    questions = read_questions(os.fspath(qa))
    videos = open_store(store, **read or {})
    features: dict[str, Any] = {}
    for kind, stream in videos.streams.items():
        part = videos.describe(kind)
        features[kind] = {"stream": stream, "recipe": part.recipe, "options": part.options}
    if "events" in features:  # `ask` must extract what the segmentation reads, even if the head does not
        features["events"]["inputs"] = {
            kind: features[kind] for kind in features["events"]["recipe"]["inputs"]
        }

    from vqa_pipe.heads import trainer

    return trainer.train(questions, videos, Path(out), chosen, features=features, on_epoch=on_epoch)

"""`train`: fit a head on a store, and pin the recipes that it saw."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import STREAM_KINDS, TrainSettings
from vqa_pipe.manifests.questions import Question, read_questions
from vqa_pipe.pipeline.qa.pinning import pin_features
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import Store, open_store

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
    return train_on(read_questions(os.fspath(qa)), open_streams(store, read), Path(out), chosen, on_epoch)


def open_streams(store: Location, read: Mapping[str, str] | None) -> Store:
    kinds = (*STREAM_KINDS, "events")
    if unknown := set(read or ()).difference(kinds):
        raise UsageError(f"--read takes one of {', '.join(kinds)} before the =, not {min(unknown)!r}")
    return open_store(store, **read or {})


def train_on(
    questions: Sequence[Question],
    videos: Store,
    out: Path,
    settings: TrainSettings,
    on_epoch: Callable[["Epoch"], None] | None,
) -> RunRecord:

    from vqa_pipe.heads import trainer

    return trainer.train(questions, videos, out, settings, features=pin_features(videos), on_epoch=on_epoch)

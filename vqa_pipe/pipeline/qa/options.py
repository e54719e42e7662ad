"""The keyword arguments that `train` and `compare` share."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypedDict

import numpy as np

from vqa_pipe.heads.settings import TrainSettings, Value
from vqa_pipe.manifests.locations import expanded
from vqa_pipe.pipeline.keywords import check_keywords
from vqa_pipe.pipeline.store.nodes import Location

HeadOptions = Mapping[str, Value | PathLike[str]]  # as `--set KEY=VALUE` gives them


class TrainOptions(TypedDict, total=False):
    """`TrainSettings` has the meaning and the default of each."""

    head: str
    epochs: int
    batch_size: int | None
    learning_rate: float | None
    patience: int
    seed: int
    device: str
    streams: str | Sequence[str] | None
    skip_missing: bool
    word_vectors: Location | None
    sentence_encoder: Location | None
    head_settings: HeadOptions | None


def train_settings(function: str, options: TrainOptions) -> TrainSettings:
    check_keywords(function, options, TrainOptions, "a head's own settings go in head_settings={...}")
    values = {name: _plain(value) for name, value in options.items()}
    if (streams := options.get("streams")) is not None:
        values["streams"] = (streams,) if isinstance(streams, str) else tuple(streams)
    values["head_settings"] = head_values(options.get("head_settings"))
    return TrainSettings(**values)


def head_values(options: HeadOptions | None) -> dict[str, Value]:
    return {name: _plain(value) for name, value in (options or {}).items()}


def _plain(value: object) -> Any:
    """A NumPy number or a path as a run's JSON can hold it."""
    if isinstance(value, np.generic):
        return value.item()
    return expanded(value) if isinstance(value, str | PathLike) else value

"""The keyword arguments that `train` and `compare` share."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from os import PathLike
from typing import Any, TypedDict

import numpy as np

from vqa_pipe.heads.settings import TrainSettings, Value
from vqa_pipe.manifests.locations import expanded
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
    """Raises a TypeError for a keyword that `function` does not take, as Python does for any other."""
    known = [each.name for each in fields(TrainSettings)]
    if unknown := [name for name in options if name not in known]:
        close = get_close_matches(unknown[0], known, n=1)
        advice = f"did you mean {close[0]!r}?" if close else "a head's own settings go in head_settings={...}"
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}; {advice}")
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

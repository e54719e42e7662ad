"""What a decoder is asked, and what it answers.

A decoder takes the orders for one recording. For each in turn, in an order of its own choosing, it
sends that clip's pictures and then exactly one `Finished` or `Failed`. Clips never interleave.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vqa_pipe.errors import VideoError
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.clip import Clip


@dataclass(frozen=True)
class Order:
    clip: Clip
    views: Mapping[str, View]  # by stream name


@dataclass(frozen=True)
class Picture:
    """The next row of one stream. Every stream of a finished clip has at least one."""

    stream: str
    time: float  # k / fps, counted from the clip's start
    source_time: float  # the picture's own timestamp in its file
    rgb: np.ndarray


@dataclass(frozen=True)
class Finished:
    clip: Clip
    fingerprint: str
    stamp: str  # taken before the source was read
    duration: float
    clock: str  # "timestamps" or "rate"
    decode_seconds: float  # processor time that the decoder spent on this clip


@dataclass(frozen=True)
class Failed:
    """Pictures already sent for this clip are void."""

    clip: Clip
    error: VideoError


Message = Picture | Finished | Failed

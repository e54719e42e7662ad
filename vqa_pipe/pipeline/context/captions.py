"""Captions of a question's scene, written by the user's image-to-text model."""

import numpy as np

from vqa_pipe.extractors.captioner import Captioner
from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.pipeline.context.footage import Footage


def captions_of(footage: Footage, excerpt: Excerpt, count: int, captioner: Captioner) -> list[str]:
    """Of `count` evenly spaced pictures, in order. A still image has one."""
    length = min(excerpt.end, footage.video.duration) - excerpt.start
    times = np.unique(excerpt.start + length * (np.arange(count) + 0.5) / count).tolist()
    return [
        footage.described(seconds, ["caption", captioner.digest], captioner.describe) for seconds in times
    ]

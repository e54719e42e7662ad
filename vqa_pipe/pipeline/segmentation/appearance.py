"""What each row shows, as one vector: the frame's features, joined with its steady central objects."""

from collections.abc import Iterator

import numpy as np

from vqa_pipe.pipeline.segmentation.scene import Scene
from vqa_pipe.pipeline.segmentation.steady import steady_objects

BLOCK_ROWS = 1024  # frames whose features are in memory at once
OBJECTS_BESIDE_FRAMES = 0.2  # the length of the objects' part of a vector, where the frame's part has 1
OBJECTS_ALONE = 0.6


def appearances(scene: Scene) -> Iterator[np.ndarray]:
    """A (D,) vector for each of the video's `times`."""
    video = scene.video
    frames = video.streams.get("frames")
    objects = _objects(scene)
    weight = OBJECTS_BESIDE_FRAMES if frames else OBJECTS_ALONE
    for first in range(0, len(video.times), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        parts = [weight * _unit(objects[rows])]
        if frames:
            parts.append(_unit(frames.read("features", rows)))
        yield from np.hstack(parts)


def rate_of(times: np.ndarray) -> float:
    """Rows a second."""
    return round((len(times) - 1) / float(times[-1] - times[0]), 9) if len(times) > 1 else 1


def _objects(scene: Scene) -> np.ndarray:
    """(T, classes that are ever steady) bool."""
    video = scene.video
    if "regions" not in video.streams:
        return np.zeros((len(video.times), 0), bool)
    looked = video.regions.times
    steady = steady_objects(scene.central, rate_of(looked))
    # The nearest detection and not the latest, which at a low rate would make every change late.
    nearest = np.searchsorted((looked[:-1] + looked[1:]) / 2, video.times, side="right")
    return steady[:, steady.any(axis=0)][nearest]


def _unit(vectors: np.ndarray) -> np.ndarray:
    """(n, D) rows of length 1. One that has no direction, or is not finite, becomes zeros."""
    vectors = vectors.astype(np.float32, copy=False)
    lengths = np.sqrt(np.vecdot(vectors, vectors))[:, None]
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=(lengths > 0) & (lengths < np.inf))

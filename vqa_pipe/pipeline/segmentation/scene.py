"""A video as the methods see it: which of its regions are in focus, and how much each one weighs."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.segmentation.settings import SegmentSettings

POOLING_ROWS = 64  # frames whose region features are in memory at once
OBJECTS_PER_EVENT = 3
NO_OBJECT = -1


class Scene:
    def __init__(self, video: Video, settings: SegmentSettings) -> None:
        self.video = video
        self.settings = settings

    @cached_property
    def rows(self) -> np.ndarray:
        """(N,) the detector's row that each region belongs to."""
        counts = np.diff(self.video.regions.offsets)
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def in_focus(self) -> np.ndarray:
        """(N,) whether a box's centre is within tau of the picture's."""
        boxes = self.video.regions.boxes
        across, down = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).T
        return (
            np.abs(across) if self.settings.focus == "band" else np.hypot(across, down)
        ) < self.settings.tau

    @cached_property
    def central(self) -> np.ndarray:
        """(R, classes) whether a confident detection of that class is in focus."""
        regions = self.video.regions
        counted = self.in_focus & (regions.scores >= self.settings.min_score)
        central = np.zeros((len(regions.times), len(regions.class_names)), bool)
        central[self.rows[counted], regions.labels[counted]] = True
        return central

    @cached_property
    def weights(self) -> np.ndarray:
        """(N,) focal attention. A frame's weights sum to 1, unless epsilon leaves them all at 0."""
        raw = np.where(self.in_focus, self.settings.epsilon, 1 - self.settings.epsilon)
        totals = np.bincount(self.rows, raw)[self.rows]
        return np.divide(raw, totals, out=np.zeros(len(raw)), where=totals > 0).astype(np.float32)

    def pooled(self) -> Iterator[np.ndarray]:
        """(R, D) each frame's weighted sum of region features, a block of rows at a time."""
        regions = self.video.regions
        for first in range(0, len(regions.times), POOLING_ROWS):
            offsets = regions.offsets[first : first + POOLING_ROWS + 1]
            within = slice(int(offsets[0]), int(offsets[-1]))
            mixing = np.zeros((len(offsets) - 1, within.stop - within.start), np.float32)
            mixing[self.rows[within] - first, np.arange(mixing.shape[1])] = self.weights[within]
            yield mixing @ regions.stream.read("features", within)

    def objects(self, spans: np.ndarray) -> np.ndarray:
        """(M, 3) each event's classes that are central most often, padded with NO_OBJECT."""
        objects = np.full((len(spans), OBJECTS_PER_EVENT), NO_OBJECT, np.int32)
        firsts = np.searchsorted(self.video.regions.times, spans[1:, 0] - 1e-9)
        for event, central in zip(objects, np.split(self.central, firsts), strict=True):
            counts = central.sum(axis=0)
            commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), OBJECTS_PER_EVENT)]
            event[: len(commonest)] = commonest
        return objects

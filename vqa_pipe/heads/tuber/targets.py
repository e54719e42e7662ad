"""What each window should give: the true tubes, cut to its T frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe.manifests.actions.annotations import Marked
from vqa_pipe.manifests.tube import Boxes
from vqa_pipe.manifests.video import Video

SAME_BOX = 3  # decimals to which the boxes of one actor's actions agree


class Targets(NamedTuple):
    """One window's M actors. In a batch each has a first axis B, and actors are padded with zeros."""

    boxes: Tensor  # (M, T, 4) xyxy
    active: Tensor  # (M, T) the frames in which the action goes on
    classes: Tensor  # (M, L) 1 for each of the actor's actions
    known: Tensor  # (T,) the frames whose boxes were labelled


def stacked(windows: Sequence[Targets], device: torch.device) -> Targets:
    return Targets(
        *(pad_sequence(list(column), batch_first=True).to(device) for column in zip(*windows, strict=True))
    )


def frame_offsets(video: Video, frames: int) -> np.ndarray:
    """(T,) seconds into a window. Each frame stands for an equal share of its pictures."""
    recipe = video.stream("motion").recipe
    return ((np.arange(frames) + 0.5) * recipe["window"] / frames - 0.5) / recipe["fps"]


def window_targets(
    video: Video, marked: Marked, classes: Sequence[str], frames: int
) -> Iterator[tuple[int, Targets]]:
    """Each row of the motion stream that has labels, with its targets. `marked` is in the video's seconds."""
    starts, offsets = video.motion_spans[:, 0], frame_offsets(video, frames)
    if marked.keyframes is None:
        times = starts[:, None] + offsets
        moments, positions = np.unique(times, return_inverse=True)  # the last window may overlap another
        seen = _Sightings(marked.boxes.at(moments), classes)
        for row, wanted in enumerate(positions.reshape(times.shape)):
            yield row, seen.targets(wanted, np.ones(frames, bool))
        return
    seen = _Sightings(marked.boxes.at(marked.keyframes), classes)
    for position, time in enumerate(marked.keyframes):
        if 0 <= time <= video.duration:
            row = int(np.searchsorted(starts, time, side="right")) - 1
            nearest = np.abs(starts[row] + offsets - time).argmin()
            yield row, seen.targets(np.full(frames, position), np.arange(frames) == nearest)


class _Sightings:
    """A video's boxes, by moment."""

    def __init__(self, boxes: Boxes, classes: Sequence[str]) -> None:
        has_area = (boxes.boxes[:, 2:] > boxes.boxes[:, :2]).all(axis=1)
        self._boxes = boxes.take(np.flatnonzero(has_area)[boxes.times[has_area].argsort(kind="stable")])
        self._classes = {name: position for position, name in enumerate(classes)}

    def targets(self, moments: np.ndarray, known: np.ndarray) -> Targets:
        """Tubes that coincide throughout the window are one actor with several labels."""
        boxes = self._boxes
        tubes: dict[tuple[int, str], np.ndarray] = {}
        for frame, moment in enumerate(moments):
            for row in range(*np.searchsorted(boxes.times, [moment, moment + 1])):
                tube = tubes.setdefault((boxes.tubes[row], boxes.labels[row]), np.zeros((len(moments), 4)))
                tube[frame] = boxes.boxes[row]
        actors: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        for (_, label), tube in tubes.items():
            _, labels = actors.setdefault(
                tube.round(SAME_BOX).tobytes(), (tube, np.zeros(len(self._classes)))
            )
            labels[self._classes[label]] = 1
        tracks = np.array([tube for tube, _ in actors.values()], np.float32).reshape(-1, len(moments), 4)
        classes = np.array([labels for _, labels in actors.values()], np.float32).reshape(
            -1, len(self._classes)
        )
        return Targets(*map(torch.from_numpy, (tracks, tracks.any(axis=2), classes, known)))

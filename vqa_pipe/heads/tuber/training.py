"""Tubes and videos in, a run folder out."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.data.rows import spread
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.devices import choose_device, seeded
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.training import resuming
from vqa_pipe.heads.training.course import VIDEOS_TO_TASTE, digest_of
from vqa_pipe.heads.training.epochs import Epoch, Training, Validation, run_epochs
from vqa_pipe.heads.training.optimiser import Optimiser
from vqa_pipe.heads.tuber.detecting import find_tubes
from vqa_pipe.heads.tuber.grids import Batch, Grids, Window
from vqa_pipe.heads.tuber.lessons import Lessons
from vqa_pipe.heads.tuber.losses import Loss
from vqa_pipe.heads.tuber.metrics import Scorer
from vqa_pipe.heads.tuber.model import Tuber
from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.heads.tuber.targets import Targets, stacked, window_targets
from vqa_pipe.manifests.tube import Boxes
from vqa_pipe.manifests.video import Video

WINDOWS_FOR_STATISTICS = 128

Example = tuple[Window, Targets]


def train_tuber(
    lessons: Lessons,
    videos: Mapping[str, Video],
    out: Path,
    settings: TrainSettings,
    features: Mapping[str, Any],
    on_epoch: Callable[[Epoch], None] | None = None,
) -> RunRecord:
    """As `trainer.train`. The run's answers are the classes; its context has their ids and the grid."""
    own, device = TubeSettings.parse(settings.head_settings), choose_device(settings.device)
    resuming.check_folder(out)
    classes = list(lessons.classes)
    examples = [
        ((video_id, row), targets)
        for video_id, marked in lessons.train.items()
        for row, targets in window_targets(videos[video_id], marked, classes, own.frames)
    ]
    own = _with_labels(own, examples, lessons)
    grid = list(Grids(videos, own, device).batch([examples[0][0]]).grids.shape[1:])
    used = replace(
        settings,
        batch_size=settings.batch_size or own.BATCH_SIZE,
        learning_rate=settings.learning_rate or own.LEARNING_RATE,
        device=device.type,
        streams=("motion",),
        head_settings=asdict(own),
    )
    record = RunRecord(
        used,
        {"motion": features["motion"]},
        {"motion": grid[3]},
        Vocabulary([], classes),
        {},
        {"train": sorted(lessons.train), "val": sorted(lessons.validation)},
        _digests(lessons, videos, features["motion"]["recipe"]),
        {"class_ids": dict(lessons.classes), "grid": grid},
    )
    return run_epochs(out, record, partial(TubeTraining, record, lessons, examples, videos, device), on_epoch)


class TubeTraining(Training):
    def __init__(
        self,
        record: RunRecord,
        lessons: Lessons,
        examples: Sequence[Example],
        videos: Mapping[str, Video],
        device: torch.device,
        checkpoint: resuming.Checkpoint | None,
    ) -> None:
        settings, own = record.settings, TubeSettings.parse(record.settings.head_settings)
        assert settings.batch_size and settings.learning_rate
        self._lessons, self._examples, self._videos = lessons, examples, videos
        self._batch_size = min(settings.batch_size, len(examples))
        self._steps = max(math.ceil(len(examples) / self._batch_size), own.min_steps)
        self._grids = Grids(videos, own, device, own.cache_mb)
        with seeded(settings.seed, device):
            model = Tuber(own, record.context["grid"], len(lessons.classes))
        if not checkpoint:
            model.stem.statistics.fit(*self._statistics())
        optimiser = Optimiser(
            model,
            Loss(own),
            device,
            rate=settings.learning_rate,
            weight_decay=own.weight_decay,
            averaging=own.averaging,
        )
        size = sum(videos[video_id].grid.shape[0] for video_id in lessons.validation)
        super().__init__(settings, optimiser, device, checkpoint, validation_size=size)

    def _batches(self, rng: random.Random) -> Iterator[Batch]:
        waiting: list[Example] = []
        for _ in range(self._steps):
            if len(waiting) < self._batch_size:
                waiting = rng.sample(self._examples, len(self._examples)) + waiting
            windows, targets = zip(*(waiting.pop() for _ in range(self._batch_size)), strict=True)
            yield self._grids.batch(windows)._replace(targets=stacked(targets, self._device))

    def _validate(self) -> Validation:
        """The merit is the mean of frame mAP and video mAP, which is steadier than either."""
        if not self._lessons.validation:
            return Validation(None, {}, None)
        scorer, classes = Scorer(self._lessons.format), list(self._lessons.classes)
        for video_id, marked in self._lessons.validation.items():
            tubes = find_tubes(self._optimiser.averaged, self._grids, self._videos[video_id], classes)
            scorer.add(marked, Boxes.of(tubes))
        scores = scorer.summary()
        return Validation(
            scores["score"],
            {"frame mAP": scores["frame_map"]},
            (scores["score"] + scores["frame_map"]) / 2,
        )

    def _counts(self) -> dict[str, Any]:
        lessons = self._lessons
        counts = {
            "train": len(lessons.train),
            "validation": len(lessons.validation),
            "skipped": lessons.skipped,
        }
        return {"validation_held_out": lessons.held_out, "counts": counts | {"windows": len(self._examples)}}

    def _statistics(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Each channel's mean and variance."""
        chosen = (self._examples[at][0] for at in spread(len(self._examples), WINDOWS_FOR_STATISTICS))
        cells = (self._grids.batch([window]).grids.flatten(0, 3).float() for window in chosen)
        moments = [torch.stack([each.mean(dim=0), each.square().mean(dim=0)]) for each in cells]
        mean, mean_square = torch.stack(moments).mean(dim=0)
        return mean, (mean_square - mean.square()).clamp(min=0)


def _with_labels(settings: TubeSettings, examples: Sequence[Example], lessons: Lessons) -> TubeSettings:
    """Classes are multi-label if any actor does two things at once."""
    counts = torch.cat([torch.empty(0), *(targets.classes.sum(dim=1) for _, targets in examples)])
    if not len(counts):
        raise VqaPipeError(f"no box of {lessons.location} lies within its training video; check the times")
    is_multi = bool(counts.max() > 1)
    if is_multi and settings.labels == "single":
        raise UsageError(f"--set labels=single: in {lessons.location}, some actors do several things at once")
    return (
        replace(settings, labels="multi" if is_multi else "single") if settings.labels == "auto" else settings
    )


def _digests(lessons: Lessons, videos: Mapping[str, Video], recipe: Mapping[str, Any]) -> dict[str, str]:
    marked = {**lessons.train, **lessons.validation}
    ids = sorted(marked)
    tasted = (
        videos[ids[at]].stream("motion").read("features", slice(1))
        for at in spread(len(ids), VIDEOS_TO_TASTE)
    )
    tubes = (
        [
            video_id,
            video_id in lessons.train,
            each.moments().tolist(),
            *(column.tolist() for column in each.boxes),
        ]
        for video_id, each in marked.items()
    )
    return {
        "tubes": digest_of(tubes),
        "classes": digest_of([lessons.classes.items()]),
        "feature recipes": digest_of([[recipe]]),
        "stored features": digest_of(rows.tolist() for rows in tasted),
    }

"""Questions and videos in, a run folder out. One trainer serves every QA head."""

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from vqa_pipe.heads.answering import predict
from vqa_pipe.heads.contract import Head, Prediction, head_class
from vqa_pipe.heads.data.batches import Batch, Collator
from vqa_pipe.heads.data.rows import Excerpt, spread
from vqa_pipe.heads.data.samples import Samples
from vqa_pipe.heads.data.vocabulary import NO_ANSWER
from vqa_pipe.heads.devices import choose_device, seeded
from vqa_pipe.heads.layers.vision import Standardiser, VideoEncoder
from vqa_pipe.heads.run import Epoch, RunRecord
from vqa_pipe.heads.scoring.metrics import score
from vqa_pipe.heads.settings import HeadSettings, TrainSettings
from vqa_pipe.heads.training import resuming
from vqa_pipe.heads.training.balancing import balance
from vqa_pipe.heads.training.batching import chunks, shuffled
from vqa_pipe.heads.training.course import Course, plan_course
from vqa_pipe.heads.training.epochs import Training, Validation, run_epochs
from vqa_pipe.heads.training.optimiser import Optimiser
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video

EXCERPTS_FOR_STATISTICS = 512


def train(
    questions: Sequence[Question],
    videos: Mapping[str, Video],
    out: Path,
    settings: TrainSettings,
    *,
    features: Mapping[str, Any],
    context: Mapping[str, Any] | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> RunRecord:
    """Train a head and write its run to `out`. It keeps `features` and `context`; see `RunRecord`.

    If `out` holds this same training, it goes on from its last epoch, or is returned if it is finished.
    """
    head_settings = head_class(settings.head).Settings.parse(settings.head_settings)
    device = choose_device(settings.device)
    resuming.check_folder(out)
    course = plan_course(questions, videos, settings, head_settings, features, context or {}, device)
    return run_epochs(
        out, course.record, partial(QaTraining, course, videos, head_settings, device), on_epoch
    )


class QaTraining(Training):
    def __init__(
        self,
        course: Course,
        videos: Mapping[str, Video],
        head_settings: HeadSettings,
        device: torch.device,
        checkpoint: resuming.Checkpoint | None,
    ) -> None:
        record, selection = course.record, course.selection
        self._course, settings = course, record.settings
        self._steps = max(math.ceil(len(selection.train) / course.batch_size), head_settings.min_steps)
        self._together = head_settings.together
        self._collate = Collator(
            videos, list(record.widths), record.vocabulary, head_settings, course.encoder, course.aide, device
        )
        if course.encoder:  # at once, since a text's last digits depend on the texts it is encoded with
            asked = (*selection.train, *selection.validation)
            course.encoder.encode(list({text for each in asked for text in (each.text, *each.choices)}))
        with seeded(settings.seed, device):
            head = head_class(settings.head)(head_settings, record.widths, record.vocabulary)
            head.equip(course.aide)
        if not checkpoint:
            _fit_statistics(head, selection.train, self._collate.samples)
            if course.word_vectors:
                head.words.start_from(course.word_vectors)
            in_order = sorted(selection.train, key=Excerpt.of)
            head.study(map(self._collate, chunks(in_order, course.batch_size)))
        optimiser = Optimiser(
            head,
            partial(_cross_entropy, smoothing=head_settings.label_smoothing),
            device,
            rate=course.learning_rate,
            weight_decay=head_settings.weight_decay,
            averaging=head_settings.averaging,
        )
        size = len(selection.validation)
        super().__init__(settings, optimiser, device, checkpoint, validation_size=size, learns=head.learns)

    def files(self) -> Mapping[str, bytes]:
        return self._course.aide.files()

    def _batches(self, rng: random.Random) -> Iterable[Batch]:
        selection = self._course.selection
        batches = shuffled(selection.train, selection.durations, self._course.batch_size, self._together, rng)
        return self._collate.reading_ahead(islice(batches, self._steps))

    def _counts(self) -> dict[str, Any]:
        selection = self._course.selection
        counts = {"train": len(selection.train), "validation": len(selection.validation)}
        return {"validation_held_out": selection.held_out, "counts": counts | {"skipped": selection.skipped}}

    def _validate(self) -> Validation:
        questions = self._course.selection.validation
        if not questions:
            return Validation(None, {}, None)
        outcomes = predict(self._optimiser.averaged, questions, self._collate, self._course.batch_size)
        scores = score(questions, [each.answer.text for each in outcomes])
        by_type = {name: each["score"] for name, each in scores.get("by_type", {}).items()}
        return Validation(scores["score"], by_type, 100 * fmean(each.merit for each in outcomes))

    def _adjust(self) -> Validation | None:
        for part in self._optimiser.averaged.modules():
            if isinstance(part, VideoEncoder) and len(part.shares) > 1 and self._course.selection.validation:
                return balance(part.shares, self._validate)
        return None


def _fit_statistics(head: Head, questions: Sequence[Question], samples: Samples) -> None:
    standardisers = {each.kind: each for each in head.modules() if isinstance(each, Standardiser)}
    if not standardisers:
        return
    excerpts = list(dict.fromkeys(map(Excerpt.of, questions)))
    sums: dict[str, Any] = dict.fromkeys(standardisers, 0)  # (2, D): the values and their squares
    counts = dict.fromkeys(standardisers, 0)
    for position in spread(len(excerpts), EXCERPTS_FOR_STATISTICS):
        for kind, track in samples[excerpts[position]].tracks.items():
            if kind not in standardisers:
                continue
            values = torch.from_numpy(track.features).double()
            sums[kind] += torch.stack([values.sum(dim=0), values.square().sum(dim=0)])
            counts[kind] += len(values)
    for kind, standardiser in standardisers.items():
        mean, mean_square = sums[kind] / max(counts[kind], 1)
        standardiser.fit(mean, (mean_square - mean.square()).clamp(min=0))


def _cross_entropy(prediction: Prediction, batch: Batch, smoothing: float) -> Tensor:
    """Summed over a question's slots, each smoothed over its own options."""
    offered = batch.answers.options != NO_ANSWER
    logs = prediction.log_probabilities.masked_fill(~offered, 0)
    right = (logs * batch.answers.truth).sum(dim=2)
    uniform = logs.sum(dim=2) / offered.sum(dim=2)
    return -((1 - smoothing) * right + smoothing * uniform).sum(dim=1).mean()

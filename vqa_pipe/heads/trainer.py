"""Questions and videos in, a run folder out. One trainer serves every head."""

import logging
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import safetensors.torch
import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads import resuming
from vqa_pipe.heads.answering import predict
from vqa_pipe.heads.batches import Collator
from vqa_pipe.heads.batching import chunks, shuffled
from vqa_pipe.heads.contract import Head, head_class
from vqa_pipe.heads.course import Course, plan_course
from vqa_pipe.heads.devices import choose_device, seeded
from vqa_pipe.heads.metrics import score
from vqa_pipe.heads.optimiser import Optimiser
from vqa_pipe.heads.rows import Excerpt, spread
from vqa_pipe.heads.run import RunRecord, read_run, write_run
from vqa_pipe.heads.samples import Samples
from vqa_pipe.heads.selection import Selection
from vqa_pipe.heads.settings import HeadSettings, TrainSettings
from vqa_pipe.heads.stopping import EarlyStopping
from vqa_pipe.heads.vision import Standardiser
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Video

log = logging.getLogger(__name__)

EXCERPTS_FOR_STATISTICS = 512


@dataclass(frozen=True)
class Epoch:
    """The validation figures are in percent, and None where there are no validation questions."""

    number: int  # from 1
    loss: float
    validation_score: float | None
    validation_by_type: Mapping[str, float]
    validation_merit: float | None  # see `EarlyStopping`
    kept: bool  # these weights are saved, unless a later epoch is kept too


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
    with resuming.claimed(out):
        if finished := resuming.finished_run(out, course.record):
            log.info("%s is already trained", out)
            return finished
        training = Training(
            course, videos, head_settings, device, resuming.load_checkpoint(out, course.record)
        )
        if training.history:
            log.info("Going on from epoch %d in %s", len(training.history), out)
        while not training.is_over:
            epoch = training.run_epoch()
            resuming.save_checkpoint(out, course.record, training.checkpoint())
            if on_epoch:
                on_epoch(epoch)
        record = replace(course.record, metrics=_metrics(training.history, course.selection))
        write_run(out, record, training.kept, course.aide.files())
        (out / resuming.CHECKPOINT).unlink()
    return read_run(out)


class Training:
    """An epoch's randomness comes from the seed and its number alone, so resuming repeats it exactly."""

    def __init__(
        self,
        course: Course,
        videos: Mapping[str, Video],
        head_settings: HeadSettings,
        device: torch.device,
        checkpoint: resuming.Checkpoint | None,
    ) -> None:
        record, selection = course.record, course.selection
        self._course, self._settings, self._device = course, record.settings, device
        self._steps = max(math.ceil(len(selection.train) / course.batch_size), head_settings.min_steps)
        self._together = head_settings.together
        self._collate = Collator(
            videos, list(record.widths), record.vocabulary, head_settings, course.encoder, course.aide, device
        )
        if course.encoder:  # at once, since a text's last digits depend on the texts it is encoded with
            asked = (*selection.train, *selection.validation)
            course.encoder.encode(list({text for each in asked for text in (each.text, *each.choices)}))
        with seeded(self._settings.seed, device):
            head = head_class(self._settings.head)(head_settings, record.widths, record.vocabulary)
            head.equip(course.aide)
        if not checkpoint:
            _fit_statistics(head, selection.train, self._collate.samples)
            if course.word_vectors:
                head.words.start_from(course.word_vectors)
            in_order = sorted(selection.train, key=Excerpt.of)
            head.study(map(self._collate, chunks(in_order, course.batch_size)))
        self._learns = head.learns
        self._optimiser = Optimiser(head, head_settings, course.learning_rate, device)
        self._stopping = EarlyStopping(len(selection.validation), self._settings.patience)
        self.history: list[Epoch] = []
        self.kept = b""  # the weights to save
        if checkpoint:
            self._optimiser.restore(checkpoint.state)
            self.history, self.kept = [Epoch(**each) for each in checkpoint.history], checkpoint.kept
            for epoch in self.history:
                self._stopping.keeps(epoch.validation_merit)

    @property
    def is_over(self) -> bool:
        return self._stopping.exhausted or len(self.history) >= (self._settings.epochs if self._learns else 1)

    def run_epoch(self) -> Epoch:
        number = len(self.history) + 1
        loss = self._learn(random.Random(f"{self._settings.seed}/{number}")) if self._learns else 0.0
        if not math.isfinite(loss):
            raise VqaPipeError(
                f"the loss became {loss} in epoch {number}; lower --learning-rate, and check that the "
                "features are finite"
            )
        overall, by_type, merit = self._validate()
        epoch = Epoch(number, loss, overall, by_type, merit, self._stopping.keeps(merit))
        self.history.append(epoch)
        if epoch.kept:
            weights = self._optimiser.averaged.state_dict()
            self.kept = safetensors.torch.save(
                {name: each.cpu().contiguous() for name, each in weights.items()}
            )
        return epoch

    def checkpoint(self) -> resuming.Checkpoint:
        return resuming.Checkpoint(list(map(asdict, self.history)), self._optimiser.state(), self.kept)

    def _learn(self, rng: random.Random) -> float:
        selection = self._course.selection
        with seeded(rng.getrandbits(63), self._device):
            batches = shuffled(
                selection.train, selection.durations, self._course.batch_size, self._together, rng
            )
            losses = [self._optimiser.step(self._collate(each)) for each in islice(batches, self._steps)]
        return torch.stack(losses).mean().item()

    def _validate(self) -> tuple[float | None, dict[str, float], float | None]:
        questions = self._course.selection.validation
        if not questions:
            return None, {}, None
        outcomes = predict(self._optimiser.averaged, questions, self._collate, self._course.batch_size)
        scores = score(questions, [each.answer.text for each in outcomes])
        by_type = {name: each["score"] for name, each in scores.get("by_type", {}).items()}
        return scores["score"], by_type, 100 * fmean(each.merit for each in outcomes)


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


def _metrics(history: Sequence[Epoch], selection: Selection) -> dict[str, Any]:
    best = [epoch for epoch in history if epoch.kept][-1]
    return {
        "best_epoch": best.number,
        "validation_score": best.validation_score,
        "validation_by_type": best.validation_by_type,
        "validation_held_out": selection.held_out,
        "counts": {
            "train": len(selection.train),
            "validation": len(selection.validation),
            "skipped": selection.skipped,
        },
        "history": [asdict(epoch) for epoch in history],
    }

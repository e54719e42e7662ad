"""Questions and videos in, a run folder out. One trainer serves every head."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import safetensors.torch
import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.answering import predict
from vqa_pipe.heads.batches import collate, shuffled
from vqa_pipe.heads.contract import Head, head_class
from vqa_pipe.heads.devices import choose_device, seeded
from vqa_pipe.heads.metrics import score
from vqa_pipe.heads.optimiser import Optimiser
from vqa_pipe.heads.run import RunRecord, check_folder, read_run, write_run
from vqa_pipe.heads.samples import Samples, spread
from vqa_pipe.heads.selection import Selection, select
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.stopping import EarlyStopping
from vqa_pipe.heads.vocabulary import Vocabulary
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Video

VIDEOS_FOR_STATISTICS = 512


@dataclass(frozen=True)
class Epoch:
    """The validation figures are in percent, and None where there are no validation questions."""

    number: int  # from 1
    loss: float
    validation_score: float | None
    validation_merit: float | None  # the mean probability given to the right answer
    kept: bool  # these weights are saved, unless a later epoch is kept too


def train(
    questions: Sequence[Question],
    videos: Mapping[str, Video],
    out: Path,
    settings: TrainSettings,
    *,
    features: Mapping[str, Any],
    on_epoch: Callable[[Epoch], None] | None = None,
) -> RunRecord:
    """Train a head and write its run to `out`. `features` maps each kind to JSON that the run keeps."""
    head_type = head_class(settings.head)
    head_settings = head_type.Settings.parse(settings.head_settings)
    device = choose_device(settings.device)
    check_folder(out)
    selection = select(questions, videos, settings)

    streams = {kind: videos[selection.train[0].video_id].stream(kind) for kind in selection.kinds}
    widths = {kind: int(stream.arrays["features"].shape[1]) for kind, stream in streams.items()}
    object_names = streams["regions"].recipe["labels"] if "regions" in streams else ()
    vocabulary = Vocabulary.learn(selection.train, object_names)
    samples = Samples(videos, selection.kinds, vocabulary, head_settings)

    history, weights = [], b""
    with seeded(settings.seed, device):
        head = head_type(head_settings, widths, vocabulary)
        _fit_statistics(head, selection.train, samples)
        for epoch, averaged in _epochs(head, selection, samples, settings, device):
            history.append(epoch)
            if epoch.kept:
                state = {name: each.cpu().contiguous() for name, each in averaged.state_dict().items()}
                weights = safetensors.torch.save(state)
            if on_epoch:
                on_epoch(epoch)

    used = replace(settings, device=device.type, streams=selection.kinds, head_settings=asdict(head_settings))
    recipes = {kind: features[kind] for kind in (*selection.kinds, "events") if kind in features}
    metrics = _metrics(history, selection)
    write_run(out, RunRecord(used, recipes, widths, vocabulary, metrics, selection.video_ids), weights)
    return read_run(out)


def _fit_statistics(head: Head, questions: Sequence[Question], samples: Samples) -> None:
    ids = list(dict.fromkeys(question.video_id for question in questions))
    sums: dict[str, Any] = dict.fromkeys(head.standardisers, 0)  # (2, D): the values and their squares
    counts = dict.fromkeys(head.standardisers, 0)
    for position in spread(len(ids), VIDEOS_FOR_STATISTICS):
        for kind, track in samples[ids[position]].tracks.items():
            values = torch.from_numpy(track.features).double()
            sums[kind] += torch.stack([values.sum(dim=0), values.square().sum(dim=0)])
            counts[kind] += len(values)
    for kind, standardiser in head.standardisers.items():
        mean, mean_square = sums[kind] / max(counts[kind], 1)
        standardiser.fit(mean, (mean_square - mean.square()).clamp(min=0))


def _epochs(
    head: Head, selection: Selection, samples: Samples, settings: TrainSettings, device: torch.device
) -> Iterator[tuple[Epoch, Head]]:
    """Train until it is time to stop, giving each epoch with the averaged model as it then stands."""
    optimiser = Optimiser(head, samples.budget, settings.learning_rate, device)
    stopping = EarlyStopping(len(selection.validation), settings.patience)
    batches = shuffled(selection.train, settings.batch_size, random.Random(settings.seed))
    steps = max(math.ceil(len(selection.train) / settings.batch_size), samples.budget.min_steps)
    for number in range(1, settings.epochs + 1):
        losses = [optimiser.step(collate(batch, samples, device)) for batch in islice(batches, steps)]
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise VqaPipeError(
                f"the loss became {loss} in epoch {number}; lower --learning-rate, and check that the "
                "features are finite"
            )
        accuracy = merit = None
        if selection.validation:
            outcomes = predict(optimiser.averaged, selection.validation, samples, settings.batch_size, device)
            accuracy = score(selection.validation, [each.answer.text for each in outcomes])["score"]
            merit = 100 * fmean(each.truth_probability for each in outcomes)
        yield Epoch(number, loss, accuracy, merit, stopping.keeps(merit)), optimiser.averaged
        if stopping.exhausted:
            return


def _metrics(history: Sequence[Epoch], selection: Selection) -> dict[str, Any]:
    best = [epoch for epoch in history if epoch.kept][-1]
    return {
        "best_epoch": best.number,
        "validation_score": best.validation_score,
        "validation_held_out": selection.held_out,
        "counts": {
            "train": len(selection.train),
            "validation": len(selection.validation),
            "skipped": selection.skipped,
        },
        "history": [asdict(epoch) for epoch in history],
    }

"""The loop of epochs that every training goes through: learn, validate, keep the best, and checkpoint."""

import logging
import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.devices import seeded
from vqa_pipe.heads.run import Epoch, RunRecord, read_run, write_run
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.training import resuming
from vqa_pipe.heads.training.optimiser import Optimiser
from vqa_pipe.heads.training.stopping import EarlyStopping

log = logging.getLogger(__name__)


class Validation(NamedTuple):
    """As an `Epoch` holds them."""

    score: float | None
    by_type: Mapping[str, float]
    merit: float | None


class Training(ABC):
    """An epoch's randomness comes from the seed and its number alone, so resuming repeats it exactly."""

    def __init__(
        self,
        settings: TrainSettings,
        optimiser: Optimiser[Any],
        device: torch.device,
        checkpoint: resuming.Checkpoint | None,
        *,
        validation_size: int,
        learns: bool = True,
    ) -> None:
        self._settings, self._optimiser, self._device, self._learns = settings, optimiser, device, learns
        self._stopping = EarlyStopping(validation_size, settings.patience)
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
        rng, started = random.Random(f"{self._settings.seed}/{number}"), time.perf_counter()
        loss, waited = self._learn(rng) if self._learns else (0.0, 0.0)
        learnt = time.perf_counter()
        if not math.isfinite(loss):
            raise VqaPipeError(
                f"the loss became {loss} in epoch {number}; lower --learning-rate, and check that the "
                "features are finite"
            )
        overall, by_type, merit = self._validate()
        epoch = Epoch(
            number,
            loss,
            overall,
            by_type,
            merit,
            self._stopping.keeps(merit),
            data_seconds=round(waited, 4),
            compute_seconds=round(learnt - started - waited, 4),
            validation_seconds=round(time.perf_counter() - learnt, 4),
        )
        self.history.append(epoch)
        if epoch.kept:
            self._keep()
        return epoch

    def checkpoint(self) -> resuming.Checkpoint:
        return resuming.Checkpoint(list(map(asdict, self.history)), self._optimiser.state(), self.kept)

    def finish(self) -> dict[str, Any]:
        """Settle the weights to save, and give the run's metrics."""
        best = [epoch for epoch in self.history if epoch.kept][-1]
        self._optimiser.averaged.load_state_dict(safetensors.torch.load(self.kept))
        final = self._adjust() or Validation(best.validation_score, best.validation_by_type, None)
        self._keep()
        return {
            "best_epoch": best.number,
            "validation_score": final.score,
            "validation_by_type": final.by_type,
            **self._counts(),
            "history": [asdict(epoch) for epoch in self.history],
        }

    def files(self) -> Mapping[str, bytes]:
        """What the run keeps beside its weights."""
        return {}

    def _keep(self) -> None:
        weights = self._optimiser.averaged.state_dict()
        self.kept = safetensors.torch.save({name: each.cpu().contiguous() for name, each in weights.items()})

    def _adjust(self) -> Validation | None:
        """May change the kept model once training is over, and then says how it validates."""
        return None

    def _learn(self, rng: random.Random) -> tuple[float, float]:
        """One epoch's mean loss, and the seconds that it waited for its batches."""
        losses, waited = [], 0.0
        with seeded(rng.getrandbits(63), self._device):
            idle_since = time.perf_counter()
            for batch in self._batches(rng):
                waited += time.perf_counter() - idle_since
                losses.append(self._optimiser.step(batch))
                idle_since = time.perf_counter()
        return torch.stack(losses).mean().item(), waited

    @abstractmethod
    def _batches(self, rng: random.Random) -> Iterable[object]:
        """One epoch's."""

    @abstractmethod
    def _validate(self) -> Validation: ...

    @abstractmethod
    def _counts(self) -> dict[str, Any]:
        """For the run's metrics: what was trained and validated on."""


def run_epochs(
    out: Path,
    planned: RunRecord,
    start: Callable[[resuming.Checkpoint | None], Training],
    on_epoch: Callable[[Epoch], None] | None,
) -> RunRecord:
    """If `out` holds this same training, it goes on from its last epoch, or is returned if it is finished."""
    with resuming.claimed(out):
        if finished := resuming.finished_run(out, planned):
            log.info("%s is already trained", out)
            return finished
        training = start(resuming.load_checkpoint(out, planned))
        if training.history:
            log.info("Going on from epoch %d in %s", len(training.history), out)
        while not training.is_over:
            epoch = training.run_epoch()
            resuming.save_checkpoint(out, planned, training.checkpoint())
            if on_epoch:
                on_epoch(epoch)
        record = replace(planned, metrics=training.finish())
        write_run(out, record, training.kept, training.files())
        (out / resuming.CHECKPOINT).unlink()
    return read_run(out)

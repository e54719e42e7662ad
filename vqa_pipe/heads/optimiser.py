"""One training step: the loss, AdamW, mixed precision, and the running average of the weights."""

import copy

import torch
from torch import Tensor

from vqa_pipe.heads.batches import Batch
from vqa_pipe.heads.contract import Head, Prediction
from vqa_pipe.heads.devices import training_dtype
from vqa_pipe.heads.settings import HeadSettings

WARM_UP_STEPS = 10
MAX_GRADIENT_NORM = 1.0


class Optimiser:
    """Trains `head`. `averaged` follows it, and is the model to validate and to save.

    The rate is constant after its warm-up. Averaging does the work of a decay, and is right at whichever
    epoch training stops.
    """

    def __init__(self, head: Head, settings: HeadSettings, rate: float, device: torch.device) -> None:
        self.averaged = copy.deepcopy(head).to(device).eval()
        self._head = head.to(device).train()
        self._settings = settings
        self._rate = rate
        self._device = device
        self._dtype = training_dtype(device)
        self._scaler = torch.GradScaler(device.type, enabled=self._dtype == torch.float16)
        self._steps = 0
        matrices = [each for each in head.parameters() if each.ndim > 1]
        vectors = [each for each in head.parameters() if each.ndim <= 1]
        self._adam = torch.optim.AdamW(matrices, weight_decay=settings.weight_decay, fused=True)
        self._adam.add_param_group({"params": vectors, "weight_decay": 0.0})

    def step(self, batch: Batch) -> Tensor:
        """Learn from one batch. The loss stays a tensor, so that CUDA need not be waited for."""
        self._steps += 1
        for group in self._adam.param_groups:
            group["lr"] = self._rate * min(1, self._steps / WARM_UP_STEPS)
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            prediction = self._head(batch)
        loss = _cross_entropy(prediction, batch, self._settings.label_smoothing)
        self._adam.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._adam)
        torch.nn.utils.clip_grad_norm_(self._head.parameters(), MAX_GRADIENT_NORM)
        self._scaler.step(self._adam)
        self._scaler.update()
        self._average()
        return loss.detach()

    @torch.no_grad()
    def _average(self) -> None:
        # A short memory at first, so that the random start is soon forgotten.
        decay = min(self._settings.averaging, self._steps / (self._steps + 10))
        for average, current in zip(self.averaged.parameters(), self._head.parameters(), strict=True):
            average.lerp_(current, 1 - decay)


def _cross_entropy(prediction: Prediction, batch: Batch, smoothing: float) -> Tensor:
    """Smoothed over each question's allowed answers."""
    logs = prediction.log_probabilities(batch.allowed).masked_fill(~batch.allowed, 0)
    right = logs.gather(1, batch.targets.unsqueeze(1)).squeeze(1)
    uniform = logs.sum(dim=1) / batch.allowed.sum(dim=1)
    return -((1 - smoothing) * right + smoothing * uniform).mean()

"""One training step: the loss, AdamW, mixed precision, and the running average of the weights."""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from vqa_pipe.heads.devices import training_dtype

WARM_UP_STEPS = 10
MAX_GRADIENT_NORM = 1.0

Model = TypeVar("Model", bound=nn.Module)


class Optimiser(Generic[Model]):
    """Trains `head`. `averaged` follows it, and is the model to validate and to save.

    The rate is constant after its warm-up. Averaging does the work of a decay, and is right at whichever
    epoch training stops. `loss` takes the head's output and the batch.
    """

    def __init__(
        self,
        head: Model,
        loss: Callable[[Any, Any], Tensor],
        device: torch.device,
        *,
        rate: float,
        weight_decay: float,
        averaging: float,
    ) -> None:
        self.averaged = copy.deepcopy(head).to(device).eval()
        self._head = head.to(device).train()
        self._loss = loss
        self._averaging = averaging
        self._rate = rate
        self._device = device
        self._dtype = training_dtype(device)
        self._scaler = torch.GradScaler(device.type, enabled=self._dtype == torch.float16)
        self._pairs = list(self.averaged.parameters()), list(head.parameters())
        self._steps = 0
        matrices = [each for each in head.parameters() if each.ndim > 1]
        vectors = [each for each in head.parameters() if each.ndim <= 1]
        self._adam = torch.optim.AdamW(matrices, weight_decay=weight_decay, fused=True)
        self._adam.add_param_group({"params": vectors, "weight_decay": 0.0})

    def step(self, batch: object) -> Tensor:
        """Learn from one batch. The loss stays a tensor, so that CUDA need not be waited for."""
        self._steps += 1
        for group in self._adam.param_groups:
            group["lr"] = self._rate * min(1, self._steps / WARM_UP_STEPS)
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            prediction = self._head(batch)
        loss = self._loss(prediction, batch)
        self._adam.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._adam)
        torch.nn.utils.clip_grad_norm_(self._pairs[1], MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(self._adam)
        self._scaler.update()
        self._average()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        """All that the next step depends on."""
        groups = {"head": self._head.state_dict(), "averaged": self.averaged.state_dict()}
        groups |= {f"adam{number}": each for number, each in self._adam.state_dict()["state"].items()}
        groups["scaler"] = {
            name: torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
            for name, value in self._scaler.state_dict().items()
        }
        groups["progress"] = {"steps": torch.tensor(self._steps)}
        return {f"{group}/{name}": value for group, each in groups.items() for name, value in each.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        groups: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            group, _, name = key.partition("/")
            groups[group][name] = value
        self._head.load_state_dict(groups["head"])
        self.averaged.load_state_dict(groups["averaged"])
        moments = {int(group[4:]): each for group, each in groups.items() if group.startswith("adam")}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})
        if groups["scaler"]:
            self._scaler.load_state_dict({name: each.item() for name, each in groups["scaler"].items()})
        self._steps = int(groups["progress"]["steps"])

    @torch.no_grad()
    def _average(self) -> None:
        # A short memory at first, so that the random start is soon forgotten.
        decay = min(self._averaging, self._steps / (self._steps + 10))
        for average, current in zip(*self._pairs, strict=True):
            average.lerp_(current, 1 - decay)

"""Linear layers through oneDNN, which on AMD processors is about twice as fast as torch's default, MKL."""

import torch
from torch import Tensor, nn


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled() and (inputs.requires_grad or self.weight.requires_grad):
            return super().forward(inputs)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def freeze_on(device: torch.device, model: nn.Module) -> None:
    """Move a pretrained model to where it will run, and stop its weights from learning."""
    model.requires_grad_(False).to(device)
    if device.type == "cpu" and torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _Linear

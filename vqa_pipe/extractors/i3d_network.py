"""Inflated Inception-v1 (Carreira and Zisserman, 2017), with the attribute names of `pytorch-i3d`.

The weights were trained in TensorFlow, whose SAME padding puts the odd cell at the far end. For the even
sizes that a 16 x 224 x 224 window has at every strided layer, that padding is fixed.
"""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from vqa_pipe.extractors import checkpoint


class Unit(nn.Module):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        near, odd = divmod(kernel - stride, 2)
        self.uneven_padding = (near, near + 1) * 3 if odd else None
        self.conv3d = nn.Conv3d(inputs, outputs, kernel, stride, padding=0 if odd else near, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        if self.uneven_padding:
            x = functional.pad(x, self.uneven_padding)
        return self.bn(self.conv3d(x)).relu()


class Mixed(nn.Module):
    """An Inception block. Each argument after the first is the width of the unit of that name."""

    def __init__(self, inputs: int, b0: int, b1a: int, b1b: int, b2a: int, b2b: int, b3b: int) -> None:
        super().__init__()
        self.b0 = Unit(inputs, b0)
        self.b1a, self.b1b = Unit(inputs, b1a), Unit(b1a, b1b, 3)
        self.b2a, self.b2b = Unit(inputs, b2a), Unit(b2a, b2b, 3)
        self.b3a, self.b3b = nn.MaxPool3d(3, stride=1, padding=1), Unit(inputs, b3b)

    def forward(self, x: Tensor) -> Tensor:
        branches = [self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))]
        return torch.cat(branches, dim=1)


class Mean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=(2, 3, 4))


def i3d() -> nn.Sequential:
    """(B, 3, 16, 224, 224) from -1 to 1, to (B, 1024)."""
    # Rounding the output size up makes a pool overhang at the far end only, as SAME does.
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        Conv3d_1a_7x7=Unit(3, 64, 7, stride=2),
        MaxPool3d_2a_3x3=nn.MaxPool3d((1, 3, 3), (1, 2, 2), ceil_mode=True),
        Conv3d_2b_1x1=Unit(64, 64),
        Conv3d_2c_3x3=Unit(64, 192, 3),
        MaxPool3d_3a_3x3=nn.MaxPool3d((1, 3, 3), (1, 2, 2), ceil_mode=True),
        Mixed_3b=Mixed(192, 64, 96, 128, 16, 32, 32),
        Mixed_3c=Mixed(256, 128, 128, 192, 32, 96, 64),
        MaxPool3d_4a_3x3=nn.MaxPool3d(3, 2, ceil_mode=True),
        Mixed_4b=Mixed(480, 192, 96, 208, 16, 48, 64),
        Mixed_4c=Mixed(512, 160, 112, 224, 24, 64, 64),
        Mixed_4d=Mixed(512, 128, 128, 256, 24, 64, 64),
        Mixed_4e=Mixed(512, 112, 144, 288, 32, 64, 64),
        Mixed_4f=Mixed(528, 256, 160, 320, 32, 128, 128),
        MaxPool3d_5a_2x2=nn.MaxPool3d(2, 2),
        Mixed_5b=Mixed(832, 256, 160, 320, 32, 128, 128),
        Mixed_5c=Mixed(832, 384, 192, 384, 48, 128, 128),
        mean=Mean(),
    )
    return nn.Sequential(layers)


_FLAX_NAMES = {
    "params.": "",
    "batch_stats.": "",
    "Branch_0/Conv3d_0a_1x1": "b0",
    "Branch_1/Conv3d_0a_1x1": "b1a",
    "Branch_1/Conv3d_0b_3x3": "b1b",
    "Branch_2/Conv3d_0a_1x1": "b2a",
    "Branch_2/Conv3d_0b_3x3": "b2b",
    "Branch_3/Conv3d_0b_1x1": "b3b",
    "Logits/Conv3d_0c_1x1": "logits",
    "Conv_0.kernel": "conv3d.weight",
    "Conv_0.bias": "conv3d.bias",
    "BatchNorm_0.bias": "bn.bias",
    "BatchNorm_0.mean": "bn.running_mean",
    "BatchNorm_0.var": "bn.running_var",
}


def read_i3d(path: Path) -> checkpoint.State:
    """The weights under `pytorch-i3d`'s names, from such a state dict or a pickle of Flax variables."""
    state = checkpoint.read(path)
    if not any(name.startswith("batch_stats.") for name in state):
        return state
    renamed = {}
    for name, tensor in state.items():
        for old, new in _FLAX_NAMES.items():
            name = name.replace(old, new)
        renamed[name] = tensor.permute(4, 3, 0, 1, 2) if name.endswith("conv3d.weight") else tensor.flatten()
        if name.endswith("bn.bias"):  # DeepMind's batch norm has no scale
            renamed[name.replace("bias", "weight")] = torch.ones(tensor.numel())
    return renamed


def load_i3d(path: Path) -> nn.Sequential:
    model = i3d()
    state = {name: tensor for name, tensor in read_i3d(path).items() if not name.startswith("logits.")}
    checkpoint.load(model, state, path)
    return model

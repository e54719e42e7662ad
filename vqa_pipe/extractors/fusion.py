"""Rewrite a network for half precision on CUDA.

At that precision a CNN spends as long on its batch norms, sums and ReLUs as on its convolutions, since each
is a pass over memory. cuDNN can do them inside the convolution.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.models.resnet import Bottleneck

LAYOUTS = {4: torch.channels_last, 5: torch.channels_last_3d}
CHANNELS_PER_LOAD = 8  # cuDNN's fused kernels need this to divide a convolution's widths


def for_half_precision(network: nn.Module) -> nn.Module:
    """The same function, to be run under autocast."""
    network = _fused(network.requires_grad_(False))
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear):
            for weight in layer.parameters(recurse=False):  # or autocast would convert them on every call
                layout = LAYOUTS.get(weight.ndim, torch.preserve_format)
                weight.data = weight.data.to(torch.float16, memory_format=layout)
    return network.requires_grad_(False)


class Rectified(nn.Module):
    """relu(convolution(inputs) + shortcut)"""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.fits = convolution.groups == 1 and not any(
            n % CHANNELS_PER_LOAD for n in convolution.weight.shape[:2]
        )

    def forward(self, inputs: Tensor, shortcut: Tensor | None = None) -> Tensor:
        layer = self.convolution
        if not (self.fits and inputs.is_cuda):
            return (layer(inputs) if shortcut is None else layer(inputs) + shortcut).relu_()
        rest: Any = (layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups)
        if shortcut is None:
            return torch.cudnn_convolution_relu(inputs.half(), layer.weight, *rest)
        return torch.cudnn_convolution_add_relu(inputs.half(), layer.weight, shortcut.half(), 1, *rest)


class FusedBottleneck(nn.Module):
    def __init__(self, block: Bottleneck) -> None:
        super().__init__()
        pairs = [(block.conv1, block.bn1), (block.conv2, block.bn2), (block.conv3, block.bn3)]
        self.narrow, self.mix, self.widen = (Rectified(fuse_conv_bn_eval(*pair)) for pair in pairs)
        self.shortcut: nn.Module = nn.Identity()
        if block.downsample:
            self.shortcut = fuse_conv_bn_eval(*block.downsample)
            self.widen.convolution.bias += self.shortcut.bias  # where it costs no pass of its own
            self.shortcut.register_parameter("bias", None)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.widen(self.mix(self.narrow(inputs)), self.shortcut(inputs))


def _fused(module: nn.Module) -> nn.Module:
    if type(module) is Bottleneck:
        return FusedBottleneck(module)
    for name, child in module.named_children():
        module.add_module(name, _fused(child))
    if type(module).forward in (nn.Sequential.forward, IntermediateLayerGetter.forward):  # runs them in order
        _merge_neighbours(module)
    return module


def _merge_neighbours(chain: nn.Module) -> None:
    layers: dict[str, Any] = dict(chain._modules)  # `named_children` would skip a layer that is used twice
    for first, second in pairwise(layers):
        kinds = type(layers[first]), type(layers[second])
        if kinds in ((nn.Conv2d, nn.BatchNorm2d), (nn.Conv3d, nn.BatchNorm3d)):
            layers[first], layers[second] = nn.Identity(), fuse_conv_bn_eval(layers[first], layers[second])
        elif kinds == (nn.Conv2d, nn.ReLU) and layers[first].padding_mode == "zeros":
            layers[first], layers[second] = nn.Identity(), Rectified(layers[first])
    for name, layer in layers.items():
        chain.add_module(name, layer)

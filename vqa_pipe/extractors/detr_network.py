"""DETR with a ResNet-50 (Carion et al., 2020), for batches without padding.

With no masks to carry, one trace serves every picture shape. Attribute names follow the published
checkpoint, and a test holds the outputs to those of `transformers`.
"""

import math
from collections import OrderedDict
from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

from vqa_pipe.extractors import checkpoint

WIDTH, HEADS, HIDDEN, DEPTH, QUERIES = 256, 8, 2048, 6, 100


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """(B, N, 256) attends to (B, M, 256) and gives (B, N, 256)."""
        q, k, v = (
            tokens.reshape(tokens.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for tokens in (self.q_proj(queries), self.k_proj(keys), self.v_proj(values))
        )
        return self.out_proj(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """An encoder layer or, with attention to the encoder's output, a decoder layer."""

    def __init__(self, decodes: bool) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)
        if decodes:
            self.encoder_attn, self.encoder_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)
        self.final_layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, places: Tensor, keys_and_values: tuple[Tensor, ...] = ()) -> Tensor:
        placed = x + places
        x = self.self_attn_layer_norm(x + self.self_attn(placed, placed, x))
        if keys_and_values:
            x = self.encoder_attn_layer_norm(x + self.encoder_attn(x + places, *keys_and_values))
        return self.final_layer_norm(x + self.fc2(self.fc1(x).relu()))


def sine_places(height: int, width: int, device: torch.device) -> Tensor:
    """The position code of every cell of a feature map: (1, height x width, 256), rows' half first."""
    periods = 10000 ** (torch.arange(0, WIDTH // 2, 2, device=device) / (WIDTH // 2))

    def waves(count: int) -> Tensor:
        steps = torch.arange(count, device=device).float() + 1
        angles = (steps / steps[-1:] * (2 * math.pi))[:, None] / periods
        return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    rows = waves(height)[:, None].expand(-1, width, -1)
    columns = waves(width)[None].expand(height, -1, -1)
    return torch.cat([rows, columns], dim=2).reshape(1, -1, WIDTH)


class Detr(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        without_classifier = list(torchvision.models.resnet50().named_children())[:-2]
        self.backbone = nn.Sequential(OrderedDict(without_classifier))
        self.input_projection = nn.Conv2d(2048, WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(QUERIES, WIDTH)
        self.encoder = nn.ModuleList(Layer(decodes=False) for _ in range(DEPTH))
        self.decoder = nn.ModuleList(Layer(decodes=True) for _ in range(DEPTH))
        self.layernorm = nn.LayerNorm(WIDTH)
        self.class_labels_classifier = nn.Linear(WIDTH, classes + 1)
        self.bbox_predictor = nn.ModuleList(nn.Linear(WIDTH, size) for size in (WIDTH, WIDTH, 4))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 3, H, W) to states (B, 100, 256), class logits (B, 100, classes + 1) and box logits."""
        cells = self.input_projection(self.backbone(pictures))
        places = sine_places(cells.shape[2], cells.shape[3], cells.device)
        memory = cells.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            memory = layer(memory, places)

        queries = self.query_position_embeddings.weight.expand(pictures.shape[0], -1, -1)
        states, keys_and_values = torch.zeros_like(queries), (memory + places, memory)
        for layer in self.decoder:
            states = layer(states, queries, keys_and_values)
        states = self.layernorm(states)

        first, second, last = self.bbox_predictor
        return states, self.class_labels_classifier(states), last(second(first(states).relu()).relu())


def load_detr(path: Path, classes: int) -> Detr:
    def rename(name: str) -> str:
        name = name.removeprefix("model.").replace("conv_encoder.model.", "").replace(".layers.", ".")
        return name.replace("decoder.layernorm", "layernorm")

    model = Detr(classes)
    checkpoint.load(model, {rename(name): tensor for name, tensor in checkpoint.read(path).items()}, path)
    return model

"""Small layers that heads share. H is the hidden width; `batches` names the other axes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis, in float32."""
    return scores.float().masked_fill(~mask, -torch.inf).softmax(dim=-1)


def weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    """(B, S) and (B, S, H) -> (B, H)"""
    return (weights.unsqueeze(2) * values).sum(dim=1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(B, S, H) and (B, S) -> (B, H)"""
    return weighted_sum(mask / mask.sum(dim=1, keepdim=True), values)


def last_state(states: Tensor, mask: Tensor) -> Tensor:
    """(B, S, H), padded on the right -> (B, H)"""
    last = mask.sum(dim=1) - 1
    return states.take_along_dim(last[:, None, None], dim=1).squeeze(1)


def likeness(query: Tensor, values: Tensor) -> Tensor:
    """Scaled dot products (B, S) of (B, H) with (B, S, H)."""
    return (query.unsqueeze(1) * values).sum(dim=2) * values.shape[2] ** -0.5


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Attention(nn.Module):
    """One query (B, Q) over values (B, S, H) -> their weighted mean (B, H) and the weights (B, S)."""

    def __init__(self, query_width: int, hidden: int) -> None:
        super().__init__()
        self.query = mlp(query_width, hidden, hidden)

    def forward(self, query: Tensor, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        weights = masked_softmax(likeness(self.query(query), values), mask)
        return weighted_sum(weights, values), weights


class Product(nn.Module):
    """Joins a video's vector and a question's, both (B, H), by their product, as TSEA does."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.video = nn.Linear(hidden, 2 * hidden)
        self.question = nn.Linear(hidden, 2 * hidden)
        self.out = nn.Linear(2 * hidden, hidden)
        self.prior = nn.Linear(hidden, hidden)
        # The product starts as the video vector alone; two small random factors would learn slowly.
        nn.init.ones_(self.question.bias)

    def forward(self, video: Tensor, question: Tensor) -> Tensor:
        product = self.dropout(self.video(video) * self.question(question))
        # Answers are scored by their words, so passing the video on teaches it to match a question's words.
        return video + self.out(product) + self.prior(question)


class Convolution(nn.Module):
    """Along a sequence: (B, S, H) -> (B, S, H).

    It is a matrix product because `nn.Conv1d` compiles a CPU kernel for each new shape, and few batches
    share one.
    """

    def __init__(self, hidden: int, kernel: int) -> None:
        super().__init__()
        self.kernel = kernel
        self.linear = nn.Linear(kernel * hidden, hidden)

    def forward(self, sequence: Tensor) -> Tensor:
        padded = F.pad(sequence, (0, 0, (self.kernel - 1) // 2, self.kernel // 2))
        shifted = [padded[:, shift : shift + sequence.shape[1]] for shift in range(self.kernel)]
        return self.linear(torch.cat(shifted, dim=2))


class Recurrent(nn.Module):
    """An LSTM or a GRU with normalised states: (B, S, H) -> (B, S, H)."""

    def __init__(self, hidden: int, layers: int = 1, cell: type[nn.LSTM | nn.GRU] = nn.LSTM) -> None:
        super().__init__()
        self.cell = cell(hidden, hidden, layers, batch_first=True)
        self.norm = nn.LayerNorm(hidden)
        for layer in range(layers):  # with the gates that keep the state open, the start reaches the end
            nn.init.constant_(self.cell.get_parameter(f"bias_hh_l{layer}")[hidden : 2 * hidden], 2)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.norm(self.cell(inputs)[0])


class Bidirectional(nn.Module):
    """LSTM layers that read both ways: (B, S, H), padded on the right, and its mask -> (B, S, H).

    Each sequence is reversed within its own length, which a CPU runs much faster than packed sequences.
    """

    def __init__(self, hidden: int, layers: int) -> None:
        super().__init__()
        self.onward = nn.ModuleList(Recurrent(hidden) for _ in range(layers))
        self.backward = nn.ModuleList(Recurrent(hidden) for _ in range(layers))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        flip = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places).unsqueeze(2)
        for onward, backward in zip(self.onward, self.backward, strict=True):
            behind = backward(states.take_along_dim(flip, dim=1)).take_along_dim(flip, dim=1)
            states = (onward(states) + behind) * 0.5**0.5
        return states

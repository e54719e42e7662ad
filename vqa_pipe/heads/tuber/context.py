"""The context heads: what the rest of the picture, and the windows around it, say of a tubelet's class."""

import torch
from torch import Tensor, nn

from vqa_pipe.heads.tuber.layers import Attend, DecoderLayer
from vqa_pipe.heads.tuber.settings import TubeSettings

SECOND_COMPRESSION = 4


class Compressor(nn.Module):
    """A decoder whose learnt tokens sum up a memory: (B, S, D) -> (B, tokens, D)."""

    def __init__(self, settings: TubeSettings, tokens: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(1, tokens, 1, settings.hidden))
        self.decoder = DecoderLayer(settings, by_tubelet=False)
        self.norm = nn.LayerNorm(settings.hidden)

    def forward(self, memory: Tensor, places: Tensor | float = 0) -> Tensor:
        tokens = self.tokens.expand(len(memory), -1, -1, -1)
        return self.norm(self.decoder(torch.zeros_like(tokens), tokens, (memory, places)).squeeze(2))


class LongTerm(nn.Module):
    """The window's tokens (B, S, D) draw on its neighbours' (B, S', D), compressed in two stages."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.first = Compressor(settings, settings.long_tokens)
        self.second = Compressor(settings, max(1, settings.long_tokens // SECOND_COMPRESSION))
        self.across = Attend(settings)

    def forward(self, tokens: Tensor, neighbours: Tensor, places: Tensor) -> Tensor:
        return self.across(tokens, memory=(self.second(self.first(neighbours, places)), 0))


class ContextHead(nn.Module):
    """CA(tubelet, SA(context)) + tubelet. `prepare` is the SA, which every decoder layer shares."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.within, self.across = Attend(settings), Attend(settings)
        self.norm = nn.LayerNorm(settings.hidden)

    def prepare(self, context: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        return self.norm(self.within(context, places)), places

    def forward(self, tubelets: Tensor, prepared: tuple[Tensor, Tensor]) -> Tensor:
        """(B, N, D)"""
        return self.across(tubelets, memory=prepared)

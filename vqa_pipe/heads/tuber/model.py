"""TubeR: a window's grid in, N tubelets of T boxes out."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.layers.vision import Standardiser
from vqa_pipe.heads.tuber.context import ContextHead, LongTerm
from vqa_pipe.heads.tuber.grids import Batch, pooled
from vqa_pipe.heads.tuber.guide import Poll, Voters, Votes, corners, moved, starting_boxes
from vqa_pipe.heads.tuber.layers import DecoderLayer, EncoderLayer, Positions, centres, lattice
from vqa_pipe.heads.tuber.settings import TubeSettings


class Guess(NamedTuple):
    """One decoder layer's, in float32. All but the boxes are logits."""

    boxes: Tensor  # (B, N, T, 4) xyxy
    switch: Tensor | None  # (B, N, T) that the action goes on in the frame
    presence: Tensor  # (B, N) that the tubelet is an action at all
    classes: Tensor  # (B, N, L) given that it is


class Output(NamedTuple):
    guesses: list[Guess]  # the last is the answer
    votes: Votes | None


class Stem(nn.Module):
    """A stored grid (B, T', H, W, C) -> (B, T', H, W, D)."""

    def __init__(self, channels: int, settings: TubeSettings) -> None:
        super().__init__()
        self.statistics = Standardiser("grid", channels)
        self.project = nn.Linear(channels, settings.hidden, bias=False)
        self.norm = nn.LayerNorm(settings.hidden)
        self.dropout = settings.feature_dropout

    def forward(self, grid: Tensor) -> Tensor:
        # Standardising and dropping channels in the weights saves two passes over the grid.
        scale = F.dropout(self.statistics.scale.expand(len(grid), -1), self.dropout, self.training)
        weights = scale.unsqueeze(2) * self.project.weight.T
        cells = grid.flatten(1, 3).float() @ weights - (self.statistics.mean @ weights).unsqueeze(1)
        return self.norm(cells).unflatten(1, grid.shape[1:4])


class Surroundings(nn.Module):
    """Each cell learns of the eight around it, and so in which direction an actor's middle lies."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(hidden, hidden, 3, padding=1)
        self.norm = nn.LayerNorm(hidden)

    def forward(self, cells: Tensor) -> Tensor:
        around = self.convolution(F.silu(cells).flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.norm(cells + F.silu(around).reshape(cells.shape))


class Tuber(nn.Module):
    """`grid` is a window's T', H, W and C, after any pooling in time."""

    def __init__(self, settings: TubeSettings, grid: Sequence[int], classes: int) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.hidden
        self.stem, self.positions = Stem(grid[3], settings), Positions(hidden)
        self.encoder = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.encoded = nn.LayerNorm(hidden)

        embeddings = settings.frames if settings.query == "tubelet" else 1
        self.queries = nn.Parameter(torch.randn(settings.queries, 1, hidden).repeat(1, embeddings, 1))
        by_tubelet = settings.attention == settings.query == "tubelet"
        self.decoder = nn.ModuleList(
            DecoderLayer(settings, by_tubelet) for _ in range(settings.decoder_layers)
        )
        self.decoded = nn.LayerNorm(hidden)

        self.to_boxes = nn.Linear(hidden, 4 * settings.frames // embeddings)
        self.to_switch = nn.Linear(hidden, settings.frames // embeddings) if settings.switch else None
        self.to_classes = nn.Linear(hidden, 1 + classes)
        self.context = ContextHead(settings) if settings.context != "none" else None
        self.long_term = LongTerm(settings) if settings.context == "long" else None

        if settings.guided:
            self.surroundings, self.voters = Surroundings(hidden), Voters(hidden, grid[0], settings.frames)
            self.polls = nn.ModuleList(Poll(hidden) for _ in self.decoder)
            for zeroed in self.to_boxes.parameters():
                nn.init.zeros_(zeroed)

    def forward(self, batch: Batch) -> Output:
        settings, cells, votes = self.settings, self.stem(batch.grids), None
        if settings.guided:
            cells = self.surroundings(cells)
            votes = self.voters(cells)
        tokens, places = self._tokens(pooled(cells, 1, settings.space_pool))
        memory = tokens
        for layer in self.encoder:
            memory = layer(memory, places)
        encoded = self.encoded(memory), places
        if self.long_term and batch.neighbours is not None:
            tokens = self.long_term(tokens, *self._tokens(self.stem(batch.neighbours)))
        context = self.context.prepare(tokens, places) if self.context else None

        embedded = self.queries.expand(len(cells), -1, -1, -1)
        queries, voted, guesses = torch.zeros_like(embedded), None, []
        looking = starting_boxes(votes, settings.queries) if votes else None
        for number, layer in enumerate(self.decoder):
            if votes:
                read, voted, looking = self.polls[number](queries + embedded, looking, votes)
                queries = queries + self._per_embedding(read)
            queries = layer(queries, embedded + self._places_of(looking), encoded)
            guesses.append(self._guess(self.decoded(queries), voted, context))
        return Output(guesses, votes)

    def _tokens(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        return cells.flatten(1, 3), self.positions(lattice(cells).flatten(0, 2))

    def _per_embedding(self, per_frame: Tensor) -> Tensor:
        return per_frame if self.settings.query == "tubelet" else per_frame.mean(dim=-2, keepdim=True)

    def _places_of(self, boxes: Tensor | None) -> Tensor:
        """Each query's time and, if it is guided, the centre of its box."""
        times = centres(self.settings.frames, self.queries.device).unsqueeze(1)
        middles = torch.full_like(times, 0.5).expand(-1, 2) if boxes is None else boxes[..., :2]
        places = torch.cat([middles, times.expand_as(middles[..., :1])], dim=-1)
        return self.positions(self._per_embedding(places))

    def _guess(self, tubelets: Tensor, voted: Tensor | None, context: tuple[Tensor, Tensor] | None) -> Guess:
        boxes = self.to_boxes(tubelets).float().reshape(*tubelets.shape[:2], -1, 4)
        boxes = boxes.sigmoid() if voted is None else moved(voted, boxes / 10)
        switch = self.to_switch(tubelets).float().flatten(2) if self.to_switch else None
        whole = tubelets.mean(dim=2)
        logits = self.to_classes(self.context(whole, context) if self.context else whole).float()
        return Guess(corners(boxes), switch, logits[..., 0], logits[..., 1:])

"""Tells the queries where to look. This is not in the paper.

The paper's queries start from DETR's weights, and from nothing they need far more data than most users have
to learn where a box lies. Here each cell of the grid says whether an actor covers it, and votes for that
actor's box. Every cell is an example, so this is soon learnt. A query starts at a well-supported box, and
reads the cells that agree with it. Boxes here are a centre and a size, and S is H x W.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert, nms

from vqa_pipe.heads.layers.blocks import mlp
from vqa_pipe.heads.tuber.layers import lattice

TYPICAL_SIZE = 0.35  # of a box, as a share of the picture
RARITY = 2.5  # the starting logit against a cell being an actor's
SAME_ACTOR = 0.5  # the IoU at which two starting boxes are one
REACH = 0.25  # of a box's size: how far from its centre a vote still agrees with it


class Votes(NamedTuple):
    logits: Tensor  # (B, T, S) that the cell lies near the middle of an actor
    boxes: Tensor  # (B, T, S, 4)
    places: Tensor  # (S, 2) the cells' own x and y
    cells: Tensor  # (B, T, S, D)


def corners(boxes: Tensor) -> Tensor:
    return box_convert(boxes, "cxcywh", "xyxy")


def moved(boxes: Tensor, change: Tensor) -> Tensor:
    """Shifted by a share of their size, and scaled by a logarithm."""
    size = boxes[..., 2:]
    return torch.cat(
        [boxes[..., :2] + size * change[..., :2], size * change[..., 2:].clamp(-3, 3).exp()], dim=-1
    )


class Voters(nn.Module):
    """Cells (B, T', H, W, D) -> their votes at each of `frames` frames."""

    def __init__(self, hidden: int, steps: int, frames: int) -> None:
        super().__init__()
        self.frames, self.per_step = frames, math.ceil(frames / steps)
        self.vote = nn.Linear(hidden, 5 * self.per_step)
        nn.init.normal_(self.vote.weight, std=0.01)

    def forward(self, cells: Tensor) -> Votes:
        places, cells = lattice(cells)[0, ..., :2].flatten(0, 1), cells.flatten(2, 3)
        raw = self.vote(cells).float().unflatten(3, (self.per_step, 5)).transpose(2, 3).flatten(1, 2)
        raw = raw[:, self._nearest(raw)]
        around = torch.cat([places, torch.full_like(places, TYPICAL_SIZE)], dim=1)
        return Votes(
            raw[..., 4] - RARITY, moved(around, raw[..., :4]), places, cells[:, self._nearest(cells)]
        )

    def _nearest(self, steps: Tensor) -> list[int]:
        return [int((frame + 0.5) / self.frames * steps.shape[1]) for frame in range(self.frames)]


@torch.no_grad()
def starting_boxes(votes: Votes, count: int) -> Tensor:
    """(B, N, T, 4): the window's best-supported distinct boxes, each the same in all frames."""
    support = votes.logits.sigmoid() + 1e-6
    boxes = _mean(votes.boxes, support.unsqueeze(3), dim=1).squeeze(1)
    chosen = []
    for window, scores in zip(boxes, support.mean(dim=1), strict=True):
        distinct = nms(corners(window), scores, SAME_ACTOR)
        chosen.append(window[distinct[torch.arange(count, device=boxes.device) % len(distinct)]])
    return torch.stack(chosen).unsqueeze(2).expand(-1, -1, support.shape[1], -1)


class Poll(nn.Module):
    """Each query weighs the cells of its frame by their support, agreement with it, and content."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, hidden))
        self.read = mlp(hidden + 5, hidden, hidden)

    def forward(self, queries: Tensor, boxes: Tensor, votes: Votes) -> tuple[Tensor, Tensor, Tensor]:
        """What the queries read (B, N, T, D), the box that those cells vote for, and where to look next."""
        queries, boxes = queries.transpose(1, 2), boxes.transpose(1, 2)
        offsets = (votes.boxes.detach()[:, :, None, :, :2] - boxes[..., None, :2]) / (
            REACH * boxes[..., None, 2:]
        )
        liking = self.query(queries) @ votes.cells.transpose(2, 3) / queries.shape[3]
        scores = F.logsigmoid(votes.logits.detach()).unsqueeze(2) - offsets.square().sum(dim=4) / 2
        weights = (scores + liking).float().softmax(dim=3)
        with torch.autocast(weights.device.type, enabled=False):  # half precision is too coarse for boxes
            voted = weights @ votes.boxes

        # A frame with little support stays near the rest of its tubelet, rather than drift to another actor.
        support, found = scores.exp().sum(dim=3, keepdim=True) + 1e-6, voted.detach()
        usual, typical = _mean(found, support, dim=1), support.mean(dim=1, keepdim=True)
        following = (support * found + typical * usual) / (support + typical)
        read = self.read(torch.cat([weights @ votes.cells, support.log1p(), 5 * (found - usual)], dim=3))
        return read.transpose(1, 2), voted.transpose(1, 2), following.transpose(1, 2)


def _mean(values: Tensor, weights: Tensor, dim: int) -> Tensor:
    return (values * weights).sum(dim, keepdim=True) / weights.sum(dim, keepdim=True)

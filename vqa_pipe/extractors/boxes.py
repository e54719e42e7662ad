"""NMS and RoIAlign for a whole batch, in forms that seldom make a GPU wait. Boxes are xyxy, in pixels."""

import math
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional
from torchvision import ops

ROUNDS_PER_CHECK = 8
CANONICAL_SIDE, CANONICAL_LEVEL = 224, 4  # equation 1 of the FPN paper


def is_at_least(boxes: Tensor, side: float) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2] >= side).all(dim=-1)


def survivors(boxes: Tensor, usable: Tensor, threshold: float) -> Tensor:
    """Greedy NMS within each of G groups: boxes (G, n, 4), best first, and a mask (G, n) -> those kept."""
    if boxes.is_cuda:
        return survivors_by_rounds(boxes, usable, threshold)
    kept = torch.zeros_like(usable)
    for group, mask in enumerate(usable):
        (rows,) = torch.where(mask)
        kept[group, rows[ops.nms(boxes[group, rows], -rows.float(), threshold)]] = True
    return kept


def survivors_by_rounds(boxes: Tensor, usable: Tensor, threshold: float) -> Tensor:
    """Each round keeps the boxes that no better box of the last round covers. What settles is greedy NMS."""
    left, top, right, bottom = boxes.movedim(2, 0).contiguous()
    shared = _overlaps(left, right).mul_(_overlaps(top, bottom))
    # IoU > t, without a division: shared > t / (1 + t) * (area + other area)
    allowance = (right - left) * (bottom - top) * (threshold / (1 + threshold))
    covers = (shared.sub_(allowance[:, :, None]) > allowance[:, None]).triu_(1).half()
    kept = usable
    while True:
        for _ in range(ROUNDS_PER_CHECK):
            before, kept = kept, usable & ((kept[:, None].half() @ covers)[:, 0] == 0)
        if torch.equal(before, kept):
            return kept


def _overlaps(starts: Tensor, ends: Tensor) -> Tensor:
    """(G, n) -> (G, n, n)"""
    return ends[:, None].minimum(ends[:, :, None]).sub_(starts[:, None].maximum(starts[:, :, None])).relu_()


def pyramid_align(
    maps: Sequence[Tensor], boxes: Tensor, size: Sequence[int], cells: int, samples: int
) -> Tensor:
    """torchvision's `MultiScaleRoIAlign`: boxes (B, n, 4) in pictures of `size` -> (B * n, C, cells, cells).

    A cell is a weighted sum of a few of a map's pixels, so one `embedding_bag` pools every level. It reads
    channels-last maps in half precision, which `roi_align` would first copy to float32.
    """
    pixels = [each.permute(0, 2, 3, 1).flatten(0, 2) for each in maps]
    levels = [round(math.log2(size[0] / each.shape[2])) for each in maps]
    firsts = accumulate(map(len, pixels), initial=0)
    layout = [(first, *each.shape[2:]) for first, each in zip(firsts, maps, strict=False)]
    pictures = torch.arange(len(boxes), device=boxes.device).repeat_interleave(boxes.shape[1])
    boxes = boxes.flatten(0, 1)

    level = (CANONICAL_LEVEL + (ops.box_area(boxes).sqrt() / CANONICAL_SIDE).log2() + 1e-6).floor()
    level = level.clamp(levels[0], levels[-1])
    first, height, width = (
        torch.tensor(layout).to(boxes.device, non_blocking=True)[level.long() - levels[0]].T
    )
    left, top, right, bottom = boxes.T / 2**level
    rows, row_weights = _taps(top, bottom, height, cells, samples)
    columns, column_weights = _taps(left, right, width, cells, samples)

    starts = (first + pictures * height * width)[:, None, None] + rows * width[:, None, None]
    places = starts[:, :, None, :, None] + columns[:, None, :, None, :]
    weights = row_weights[:, :, None, :, None] * column_weights[:, None, :, None, :]
    bags = (len(boxes) * cells**2, -1)
    pooled = functional.embedding_bag(
        places.view(bags), torch.cat(pixels), mode="sum", per_sample_weights=weights.to(maps[0]).view(bags)
    )
    return pooled.view(len(boxes), cells, cells, -1).permute(0, 3, 1, 2)


def _taps(start: Tensor, end: Tensor, length: Tensor, cells: int, samples: int) -> tuple[Tensor, Tensor]:
    """Along one axis: the pixels that each cell reads, and their weights, both (n, cells, 2 * samples)."""
    steps = (torch.arange(cells * samples, device=start.device) + 0.5) / (cells * samples)
    points = start[:, None] + (end - start).clamp(min=1)[:, None] * steps
    last = length[:, None] - 1
    share = (points <= last + 1) / samples
    points = points.minimum(last)
    near, beyond = points.long(), points.frac()
    pixels = torch.stack([near, (near + 1).minimum(last)], dim=2)
    weights = torch.stack([(1 - beyond) * share, beyond * share], dim=2)
    return pixels.view(len(start), cells, -1), weights.view(len(start), cells, -1)

"""Hungarian matching of tubelets to actors, and the switch, class, L1 and GIoU losses."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert, generalized_box_iou_loss

from vqa_pipe.heads.tuber.grids import Batch
from vqa_pipe.heads.tuber.guide import Votes, corners
from vqa_pipe.heads.tuber.model import Guess, Output
from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.heads.tuber.targets import Targets

MIDDLE = 0.25  # of a box's size: the spread of the cells that should vote for it
FAINTEST = 0.1  # a cell with less of a claim on a box is not taught it
SUPPORT_WEIGHT = 20  # most cells are plainly nobody's, so their mean loss is small
CLASS_COST = 1.0  # in matching; the boxes should decide, and classes only break near ties


class Loss:
    """Every decoder layer is matched and judged on its own."""

    def __init__(self, settings: TubeSettings) -> None:
        self._settings = settings

    def __call__(self, output: Output, batch: Batch) -> Tensor:
        assert batch.targets is not None
        loss = torch.stack([self._of_layer(guess, batch.targets) for guess in output.guesses]).mean()
        if output.votes:
            loss = loss + self._settings.vote_weight * self._of_votes(output.votes, batch.targets)
        return loss

    @torch.no_grad()
    def match(self, guess: Guess, targets: Targets) -> tuple[Tensor, Tensor, Tensor]:
        """The window, tubelet and actor of each pair."""
        boxed = (targets.active & targets.known.unsqueeze(1)).unsqueeze(1)
        errors = self._box_errors(
            *torch.broadcast_tensors(guess.boxes.unsqueeze(2), targets.boxes.unsqueeze(1))
        )
        likelihood = probabilities(guess, self._settings) @ F.normalize(targets.classes, p=1, dim=2).mT
        costs = (errors * boxed).sum(dim=3) / boxed.sum(dim=3).clamp(min=1) - CLASS_COST * likelihood
        counts = targets.active.any(dim=2).sum(dim=1).tolist()
        pairs = [
            (window, *pair)
            for window, (cost, count) in enumerate(zip(costs.nan_to_num(0, 0, 0).cpu(), counts, strict=True))
            for pair in zip(*linear_sum_assignment(cost[:, :count]), strict=True)
        ]
        windows, tubelets, actors = torch.tensor(pairs, dtype=torch.long, device=costs.device).view(-1, 3).T
        return windows, tubelets, actors

    def _of_layer(self, guess: Guess, targets: Targets) -> Tensor:
        settings = self._settings
        windows, tubelets, actors = self.match(guess, targets)
        ours, theirs, count = (windows, tubelets), (windows, actors), max(len(windows), 1)

        # For single labels, these two sum to the cross-entropy over the classes and "no action".
        present = torch.zeros_like(guess.presence).index_put_(ours, torch.ones_like(windows).float())
        of_class = F.binary_cross_entropy_with_logits if settings.labels == "multi" else F.cross_entropy
        presence = F.binary_cross_entropy_with_logits(guess.presence, present, reduction="sum")
        classes = of_class(guess.classes[ours], targets.classes[theirs], reduction="sum")
        loss = settings.class_weight * (presence + classes) / present.numel()

        active = targets.active[theirs]
        boxed = active & targets.known[windows]
        errors = self._box_errors(guess.boxes[ours][boxed], targets.boxes[theirs][boxed])
        loss = loss + errors.sum() / max(len(errors), 1)
        if guess.switch is not None:
            switch = F.binary_cross_entropy_with_logits(guess.switch[ours], active.float(), reduction="none")
            loss = loss + settings.switch_weight * switch.mean(dim=1).sum() / count
        return loss

    def _box_errors(self, boxes: Tensor, truth: Tensor) -> Tensor:
        """Both are xyxy (..., 4). The L1 distance is between centres and sizes."""
        distance = box_convert(boxes - truth, "xyxy", "cxcywh").abs().sum(dim=-1)
        giou = generalized_box_iou_loss(boxes, truth)
        return self._settings.box_weight * distance + self._settings.giou_weight * giou

    def _of_votes(self, votes: Votes, targets: Targets) -> Tensor:
        """Each cell belongs to the box whose middle it is nearest, and the more so the nearer it is."""
        truth = F.pad(targets.boxes, (0, 0, 0, 0, 0, 1))  # an empty one, in case no window has an actor
        middles, sizes = box_convert(truth, "xyxy", "cxcywh").unsqueeze(3).split(2, dim=4)
        cell = len(votes.places) ** -0.5  # so that a box smaller than a cell still has voters
        distances = ((votes.places - middles) / (MIDDLE * sizes).clamp(min=cell / 2)).square().sum(dim=4)
        claims, owners = ((-distances / 2).exp() * sizes.any(dim=4)).max(dim=1)
        support = F.binary_cross_entropy_with_logits(votes.logits[targets.known], claims[targets.known])

        windows, frames, _ = taught = ((claims > FAINTEST) & targets.known.unsqueeze(2)).nonzero(
            as_tuple=True
        )
        errors = self._box_errors(corners(votes.boxes[taught]), truth[windows, owners[taught], frames])
        return SUPPORT_WEIGHT * support + (errors * claims[taught]).sum() / claims[taught].sum().clamp(min=1)


def probabilities(guess: Guess, settings: TubeSettings) -> Tensor:
    """(B, N, L) that a tubelet is each action."""
    classes = guess.classes.sigmoid() if settings.labels == "multi" else guess.classes.softmax(dim=2)
    return guess.presence.sigmoid().unsqueeze(2) * classes

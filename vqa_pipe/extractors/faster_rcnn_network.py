"""torchvision's Faster R-CNN, opened up so that each detection keeps the feature of its proposal."""

from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchvision import ops
from torchvision.models.detection.image_list import ImageList

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import checkpoint
from vqa_pipe.extractors.boxes import is_at_least, pyramid_align, survivors
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.two_stage import BoxHead, Detections, Proposals, Scenes, Trunk, TwoStage

NO_EPS = 1e-30  # vanishes beside any variance in fp32; some versions of torch refuse a true zero


class TorchvisionDetector(TwoStage):
    def __init__(self, choice: Choice, name: str, path: Path, classes: int, zero_eps: bool) -> None:
        """`classes` counts the background."""
        state = checkpoint.read(path)
        stored = len(state.get("roi_heads.box_predictor.cls_score.bias", range(classes)))
        if stored != classes:
            raise UsageError(
                f"{path} detects {stored - 1} classes, but there are names for {classes - 1}. "
                "Give one class name for each, in order, leaving out the background."
            )
        model = torchvision.models.get_model(name, weights=None, weights_backbone=None, num_classes=classes)
        checkpoint.load(model.eval(), state, path)
        for module in model.modules():
            if zero_eps and isinstance(module, nn.BatchNorm2d):
                module.eps = NO_EPS

        self.choice, self.rpn, self.roi_heads = choice, model.rpn, model.roi_heads
        levels = [*model.backbone.body.return_layers.values(), "pool"]
        self.trunk = Trunk(model.backbone, model.rpn.head, levels, levels, model.transform.size_divisible)
        self.box_head = BoxHead(model.roi_heads.box_head, model.roi_heads.box_predictor)
        self.pooled_shape = (model.backbone.out_channels, *model.roi_heads.box_roi_pool.output_size)

    def propose(self, scenes: Scenes) -> list[Tensor]:
        """As `RegionProposalNetwork.filter_proposals`, which waits for the device several times a picture."""
        scores, boxes = self._best_of_each_level(scenes)
        usable = is_at_least(boxes, self.rpn.min_size) & (scores > -torch.inf)
        usable &= scores.sigmoid() >= self.rpn.score_thresh
        kept = survivors(boxes.flatten(0, 1), usable.flatten(0, 1), self.rpn.nms_thresh).view(len(boxes), -1)
        order = scores.flatten(1).where(kept, -torch.inf).argsort(dim=1, descending=True, stable=True)
        best = boxes.flatten(1, 2).take_along_dim(order[:, : self.rpn.post_nms_top_n(), None], dim=1)
        return [each[:count] for each, count in zip(best, kept.sum(dim=1).tolist(), strict=True)]

    def pool(self, scenes: Scenes, boxes: Tensor) -> Tensor:
        pooler = self.roi_heads.box_roi_pool
        maps = [scenes.maps[level] for level in scenes.maps if level in pooler.featmap_names]
        return pyramid_align(maps, boxes, self._padded(scenes), pooler.output_size[0], pooler.sampling_ratio)

    def select(self, scenes: Scenes, proposals: Proposals) -> Detections:
        """As `RoIHeads.postprocess_detections`, which forgets each detection's proposal."""
        chances = proposals.logits.softmax(dim=2)
        likely = chances >= self.choice.min_score
        likely[:, :, 0] = False  # the background
        for rows, count in zip(likely, proposals.counts, strict=True):
            rows[count:] = False
        pictures, sources, labels = torch.where(likely)
        deltas = proposals.deltas.unflatten(2, (-1, 4))[pictures, sources, labels]
        boxes = self.roi_heads.box_coder.decode_single(deltas, proposals.boxes[pictures, sources])
        boxes, scores = ops.clip_boxes_to_image(boxes, scenes.size), chances[pictures, sources, labels]
        keep = ops.remove_small_boxes(boxes, min_size=1e-2)
        # NMS moves the groups apart, and float32 would round a box by its place in the batch.
        groups = pictures * chances.shape[2] + labels
        threshold = self.roi_heads.nms_thresh
        keep = keep[ops.batched_nms(boxes[keep].double(), scores[keep].double(), groups[keep], threshold)]
        ranks = functional.one_hot(pictures[keep], len(likely)).cumsum(dim=0).gather(1, pictures[keep, None])
        keep = keep[ranks[:, 0] <= self.choice.max_regions]
        return Detections(*(column[keep] for column in (pictures, sources, boxes, scores, labels)))

    def _best_of_each_level(self, scenes: Scenes) -> tuple[Tensor, Tensor]:
        """Objectness (B, levels, n), falling, and its boxes (B, levels, n, 4). Padding scores -inf."""
        picture = ImageList(torch.empty(1, 0, *self._padded(scenes)), [scenes.size])  # only its size is read
        (anchors,) = self.rpn.anchor_generator(picture, scenes.objectness)
        by_level = anchors.split([level[0].numel() for level in scenes.objectness])
        levels = []
        for objectness, deltas, own in zip(scenes.objectness, scenes.deltas, by_level, strict=True):
            scores, best = (
                objectness.permute(0, 2, 3, 1).flatten(1).topk(min(self.rpn.pre_nms_top_n(), len(own)))
            )
            deltas = (
                deltas.permute(0, 2, 3, 1).reshape(len(deltas), -1, 4).take_along_dim(best[..., None], dim=1)
            )
            levels.append(torch.cat([scores[..., None], deltas, own[best]], dim=2).transpose(0, 1))
        rows = pad_sequence(levels, padding_value=-torch.inf).permute(2, 1, 0, 3)
        scores, deltas, anchors = rows.flatten(0, 2).split([1, 4, 4], dim=1)
        boxes = self.rpn.box_coder.decode_single(deltas, anchors).nan_to_num()
        return scores.view(rows.shape[:3]), ops.clip_boxes_to_image(boxes, scenes.size).view(
            *rows.shape[:3], 4
        )

    def _padded(self, scenes: Scenes) -> tuple[int, ...]:
        return tuple(side + self.trunk.padding(side) for side in scenes.size)

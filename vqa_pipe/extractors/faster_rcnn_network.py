"""torchvision's Faster R-CNN, opened up so that each detection keeps the feature of its proposal."""

from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import checkpoint
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.two_stage import BoxHead, Scene, Trunk, TwoStage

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

    def propose(self, scene: Scene) -> Tensor:
        picture = ImageList(torch.empty(1, 0, *self._padded(scene)), [scene.size])  # only its size is read
        anchors = self.rpn.anchor_generator(picture, list(scene.maps.values()))
        objectness, deltas = concat_box_prediction_layers(scene.objectness, scene.deltas)
        boxes = self.rpn.box_coder.decode(deltas, anchors).view(1, -1, 4)
        per_level = [level.numel() for level in scene.objectness]
        (proposals,), _ = self.rpn.filter_proposals(boxes, objectness, [scene.size], per_level)
        return proposals

    def pool(self, scene: Scene, proposals: Tensor) -> Tensor:
        # The pooler guesses the maps' strides from the first size that it sees. A padded one is exact.
        return self.roi_heads.box_roi_pool(scene.maps, [proposals], [self._padded(scene)])

    def select(self, scene: Scene, proposals: Tensor, logits: Tensor, deltas: Tensor) -> tuple[Tensor, ...]:
        """As `RoIHeads.postprocess_detections`, which forgets each detection's proposal."""
        chances = logits.softmax(dim=1)
        sources, labels = torch.where(chances[:, 1:] >= self.choice.min_score)
        labels = labels + 1
        boxes = self.roi_heads.box_coder.decode(deltas, [proposals])[sources, labels]
        boxes, scores = ops.clip_boxes_to_image(boxes, scene.size), chances[sources, labels]
        keep = ops.remove_small_boxes(boxes, min_size=1e-2)
        keep = keep[ops.batched_nms(boxes[keep], scores[keep], labels[keep], self.roi_heads.nms_thresh)]
        keep = keep[: self.choice.max_regions]
        return boxes[keep], scores[keep], labels[keep], sources[keep]

    def _padded(self, scene: Scene) -> tuple[int, ...]:
        return tuple(side + self.trunk.padding(side) for side in scene.size)

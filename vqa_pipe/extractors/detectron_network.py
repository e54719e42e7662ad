"""detectron2's `GeneralizedRCNN`, opened up so that each detection keeps the feature of its proposal."""

import warnings
from pathlib import Path
from typing import Any

from detectron2.modeling import build_model
from detectron2.modeling.roi_heads import Res5ROIHeads
from detectron2.structures import Boxes, Instances
from torch import Tensor, nn

from vqa_pipe.extractors import checkpoint
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.two_stage import BoxHead, Scene, Trunk, TwoStage

warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release")  # from its anchor generator

# Older checkpoints hold these constants, which detectron2 now takes from the configuration.
_FROM_CONFIG = ("pixel_mean", "pixel_std", "proposal_generator.anchor_generator.cell_anchors")


class Detectron(TwoStage):
    def __init__(self, choice: Choice, config: Any, path: Path, device: str) -> None:
        config.MODEL.DEVICE = device
        config.MODEL.ROI_HEADS.SCORE_THRESH_TEST = choice.min_score
        config.TEST.DETECTIONS_PER_IMAGE = choice.max_regions
        model = build_model(config).eval()
        state = {
            name: value for name, value in checkpoint.read(path).items() if not name.startswith(_FROM_CONFIG)
        }
        checkpoint.load(model, state, path)

        self.rpn, heads = model.proposal_generator, model.roi_heads
        if isinstance(heads, Res5ROIHeads):
            self.pooler, body = heads.pooler, nn.Sequential(heads.res5, nn.AdaptiveAvgPool2d(1))
        else:
            self.pooler, body = heads.box_pooler, heads.box_head
        self.predictor, self.box_levels = heads.box_predictor, heads.in_features
        shapes = model.backbone.output_shape()
        pad_to, bgr = max(1, model.backbone.size_divisibility), config.INPUT.FORMAT == "BGR"
        self.trunk = Trunk(model.backbone, self.rpn.rpn_head, list(shapes), self.rpn.in_features, pad_to, bgr)
        self.box_head = BoxHead(body, self.predictor)
        self.pooled_shape = (shapes[self.box_levels[0]].channels, *self.pooler.output_size)

    def propose(self, scene: Scene) -> Tensor:
        anchors = self.rpn.anchor_generator([scene.maps[level] for level in self.rpn.in_features])
        objectness = [level.permute(0, 2, 3, 1).reshape(1, -1) for level in scene.objectness]
        deltas = [level.permute(0, 2, 3, 1).reshape(1, -1, 4) for level in scene.deltas]
        (proposals,) = self.rpn.predict_proposals(anchors, objectness, deltas, [scene.size])
        return proposals.proposal_boxes.tensor

    def pool(self, scene: Scene, proposals: Tensor) -> Tensor:
        return self.pooler([scene.maps[level] for level in self.box_levels], [Boxes(proposals)])

    def select(self, scene: Scene, proposals: Tensor, logits: Tensor, deltas: Tensor) -> tuple[Tensor, ...]:
        candidates = Instances(scene.size, proposal_boxes=Boxes(proposals))
        (found,), (sources,) = self.predictor.inference((logits, deltas), [candidates])
        keep = found.pred_boxes.nonempty()
        return found.pred_boxes.tensor[keep], found.scores[keep], found.pred_classes[keep], sources[keep]

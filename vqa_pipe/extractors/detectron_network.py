"""detectron2's `GeneralizedRCNN`, opened up so that each detection keeps the feature of its proposal."""

import warnings
from pathlib import Path
from typing import Any

import torch
from detectron2.modeling import build_model
from detectron2.modeling.roi_heads import Res5ROIHeads
from detectron2.structures import Boxes, Instances
from torch import Tensor, nn

from vqa_pipe.extractors import checkpoint
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.two_stage import BoxHead, Detections, Proposals, Scenes, Trunk, TwoStage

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

    def propose(self, scenes: Scenes) -> list[Tensor]:
        anchors = self.rpn.anchor_generator(scenes.objectness)
        objectness = [level.permute(0, 2, 3, 1).flatten(1) for level in scenes.objectness]
        deltas = [level.permute(0, 2, 3, 1).reshape(len(level), -1, 4) for level in scenes.deltas]
        proposed = self.rpn.predict_proposals(anchors, objectness, deltas, [scenes.size] * len(deltas[0]))
        return [each.proposal_boxes.tensor for each in proposed]

    def pool(self, scenes: Scenes, boxes: Tensor) -> Tensor:
        maps = [scenes.maps[level].float() for level in self.box_levels]
        return self.pooler(maps, [Boxes(each) for each in boxes])

    def select(self, scenes: Scenes, proposals: Proposals) -> Detections:
        pictures = []
        for number, (count, boxes, logits, deltas) in enumerate(zip(*proposals, strict=True)):
            candidates = Instances(scenes.size, proposal_boxes=Boxes(boxes[: max(1, count)]))
            predictions = logits[: len(candidates)], deltas[: len(candidates)]
            (found,), (sources,) = self.predictor.inference(predictions, [candidates])
            keep = found.pred_boxes.nonempty() & (sources < count)
            columns = (
                torch.full_like(sources, number),
                sources,
                found.pred_boxes.tensor,
                found.scores,
                found.pred_classes,
            )
            pictures.append([column[keep] for column in columns])
        return Detections(*(torch.cat(column) for column in zip(*pictures, strict=True)))

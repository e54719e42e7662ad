"""What every detector does last."""

import numpy as np

from vqa_pipe.extractors.contract import Choice


def best_regions(
    choice: Choice, *, features: np.ndarray, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> dict[str, np.ndarray]:
    """Keep the regions of one picture that `choice` asks for, best first. There may be none.

    `features` is (n, D), `boxes` (n, 4) as xyxy in fractions of the picture, `scores` and `labels` (n,).
    """
    order = np.argsort(-scores, kind="stable")[: choice.max_regions]
    keep = order[scores[order] >= choice.min_score]
    return {
        "features": features[keep],
        "boxes": boxes[keep].clip(0, 1).astype(np.float32),
        "scores": scores[keep],
        "labels": labels[keep].astype(np.int64),
    }

"""Who is in a question's scene: the stored detections of people, matched with the gallery."""

import hashlib
import json
import math
from functools import partial

import numpy as np

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.data.rows import Excerpt, spread
from vqa_pipe.manifests.video import Regions
from vqa_pipe.pipeline.context.footage import Footage
from vqa_pipe.pipeline.context.gallery import Gallery, Looks

LABELS = ("face", "human face", "head", "person")  # the first that the detector knows is used
LEAST_SCORE = 0.5


class Recogniser:
    def __init__(self, gallery: Gallery, looks: Looks) -> None:
        self._gallery, self._looks = gallery, looks
        self._digest = hashlib.sha256(json.dumps([gallery.to_json(), looks.digest]).encode()).hexdigest()

    def faces_in(self, footage: Footage, excerpt: Excerpt, count: int) -> list[str]:
        """A name for each face that is recognised in `count` evenly spaced pictures."""
        regions = footage.video.regions
        label = _label(regions)
        first = max(int(np.searchsorted(regions.times, excerpt.start, "right")) - 1, 0)
        rows = np.arange(first, max(int(np.searchsorted(regions.times, excerpt.end)), first + 1))
        names = []
        for row in rows[spread(len(rows), count)]:
            own = slice(regions.offsets[row], regions.offsets[row + 1])
            wanted = (regions.labels[own] == label) & (regions.scores[own] >= LEAST_SCORE)
            if boxes := regions.boxes[own][wanted].tolist():
                name = partial(self._names, boxes, regions.class_names[label].casefold() == "person")
                names += json.loads(footage.described(float(regions.times[row]), [self._digest, boxes], name))
        return names

    def _names(self, boxes: list[list[float]], whole_person: bool, rgb: np.ndarray) -> str:
        found = (self._gallery.name_of(self._looks.of(_crop(rgb, box, whole_person))) for box in boxes)
        return json.dumps([name for name in found if name])


def _label(regions: Regions) -> int:
    known = [name.casefold() for name in regions.class_names]
    for label in LABELS:
        if label in known:
            return known.index(label)
    raise VqaPipeError(
        f"faces need a detector with one of the classes {', '.join(LABELS)}; the store's has none"
    )


def _crop(rgb: np.ndarray, box: list[float], whole_person: bool) -> np.ndarray:
    """The box, which is xyxy from 0 to 1. Of a whole person, the square at its top."""
    height, width = rgb.shape[:2]
    left, top, right, bottom = np.clip(box, 0, 1) * (width, height, width, height)
    if whole_person:
        middle, side = (left + right) / 2, min(right - left, bottom - top)
        left, right, bottom = middle - side / 2, middle + side / 2, top + side
    x, y = min(int(left), width - 1), min(int(top), height - 1)
    return rgb[y : max(math.ceil(bottom), y + 1), x : max(math.ceil(right), x + 1)]

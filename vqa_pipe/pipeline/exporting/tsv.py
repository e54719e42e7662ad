"""Bottom-up attention's TSV: image_id, image_w, image_h, num_boxes, boxes and features, with no header."""

import base64
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from vqa_pipe.manifests.outputs import guarded
from vqa_pipe.manifests.video import Stream
from vqa_pipe.pipeline.exporting.contract import Job
from vqa_pipe.pipeline.exporting.names import names_for
from vqa_pipe.pipeline.store.columns import BLOCK_VALUES

_OTHER_DELIMITER = re.compile("[,;]")  # a spreadsheet may split an unquoted cell there


def write(job: Job, path: Path) -> dict[str, str]:
    names = names_for(job.store, lambda each: '"' not in each and each == each.strip())
    are_stills = not any(video.duration for video in job.store.values())
    width, height = job.frame_size
    scale = np.array([width, height, width, height], np.float32)
    with path.open("xb") as file:
        for video in job.videos():
            name = guarded(names[video.video_id])
            quote = '"' if _OTHER_DELIMITER.search(name) else ""
            for number, (boxes, features) in enumerate(_frames(video.stream("regions"))):
                image_id = name if are_stills else f"{name}/{number:06}"
                file.write(f"{quote}{image_id}{quote}\t{width}\t{height}\t{len(boxes)}\t".encode())
                file.writelines([_encoded(boxes * scale), b"\t", _encoded(features), b"\n"])
    return names


def _frames(regions: Stream) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame's boxes and features, read many frames at a time."""
    offsets = [0, *regions.read("ends").tolist()]
    at_once = max(1, BLOCK_VALUES // (np.diff(offsets).max(initial=1) * regions.arrays["features"].shape[1]))
    for first in range(0, len(offsets) - 1, at_once):
        edges = offsets[first : first + at_once + 1]
        boxes, features = (regions.read(name, slice(edges[0], edges[-1])) for name in ("boxes", "features"))
        for start, stop in pairwise(edges):
            rows = slice(start - edges[0], stop - edges[0])
            yield boxes[rows], features[rows]


def _encoded(values: np.ndarray) -> bytes:
    """Even base64 can start like a formula. Python's decoder skips the apostrophe."""
    text = base64.b64encode(values.astype("<f4", copy=False).tobytes())
    return b"'" + text if text.startswith(b"+") else text

"""Stores of random numbers, written through the store's own writer."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import find_store
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter

FPS = 4
VIDEOS_PER_PART = 500
LABELS = ["cup", "knife", "sink"]


def write_store(
    path: Path, videos: int, *, rows: int, width: int, regions: int = 0, region_width: int = 0
) -> list[str]:
    """Frames and, if `regions` says how many a frame has, regions. Gives the ids."""
    rng = np.random.default_rng(0)
    ids = [f"video-{number:07}" for number in range(videos)]
    times, count = np.arange(rows) / FPS, rows * regions
    when = {"times": times, "source_times": times}

    def features(length: int, width: int) -> np.ndarray:
        """Never negative, and often zero, as after a ReLU."""
        return (rng.standard_normal((length, width), np.float32) + 0.5).clip(0).astype(np.float16)

    def detections() -> dict[str, np.ndarray]:
        return when | {
            "ends": regions * np.arange(1, rows + 1),
            "boxes": np.sort(rng.random((count, 4), np.float32)),
            "scores": np.tile(np.linspace(1, 0.5, regions, dtype=np.float32), rows),
            "labels": rng.integers(len(LABELS), size=count, dtype=np.int32),
            "features": features(count, region_width or width),
        }

    def write(kind: str, arrays: Callable[[], dict[str, np.ndarray]], **recipe: object) -> None:
        target = Target(kind, index.next_generation, {"kind": kind, "model": "made-up", "fps": FPS, **recipe})
        for first in range(0, videos, VIDEOS_PER_PART):
            with PartWriter(index.folder, target) as writer:
                for video_id in ids[first : first + VIDEOS_PER_PART]:
                    writer.append(video_id, arrays())
                    writer.keep(video_id, Source(video_id, "made-up", duration=rows / FPS))
                writer.commit()

    index = Index(find_store(path, may_be_new=True))
    upkeep.prepare(index, Findings([], {}), [])
    write("frames", lambda: when | {"features": features(rows, width)})
    if regions:
        write("regions", detections, labels=LABELS)
    upkeep.finish(Index(index.folder), Findings([], {}))
    return ids

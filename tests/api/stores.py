"""A small store with every kind of stream, of seeded numbers."""

import numpy as np
import pytest

import vqa_pipe
from vqa_pipe.pipeline.store import arrays, upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import find_store
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter

WIDTH = 6
LABELS = ["cup", "=cmd|' /C calc'!A0", "<b>R&D --> x\n\ny", "N/A", "N/A"]
RECIPES = {
    "frames": {"model": "timm/resnet50.a1_in1k", "fps": 4.0},
    "regions": {"model": "made-up", "fps": 2.0, "labels": LABELS},
    "motion": {"model": "i3d", "fps": 16.0},
    "tubes": {"model": "made-up", "labels": ["run", "sit"]},
}
SECONDS = {"kitchen": 5.0, "a/x": 1.25, "007": 2.0, "empty": 1.0}  # nothing is detected in the last


def made_up(kind, video_id, seconds, rng):
    def features(*shape):
        return rng.normal(size=(*shape, WIDTH)).astype(np.float16)

    def boxes(count):
        return {
            "boxes": np.sort(rng.random((count, 4), np.float32)),
            "scores": np.linspace(1, 0.8, count, dtype=np.float32),
        }

    times = np.arange(0, seconds or 0.01, 1 / RECIPES[kind].get("fps", 1))
    if kind == "frames":
        return {"times": times, "source_times": times + 10, "features": features(len(times))}
    if kind == "motion":
        starts = np.arange(0, seconds or 0.01)
        spans = np.column_stack([starts, np.minimum(starts + 1, seconds)])
        return {"spans": spans, "features": features(len(spans)), "grid": features(len(spans), 2, 3, 3)}
    if kind == "tubes":
        numbers = np.zeros(len(times), np.int32)
        return {"tubes": numbers, "labels": numbers + 1, "times": times, **boxes(len(times))}
    counts = (np.arange(len(times)) + 3) % 5 * (video_id != "empty")
    found = boxes(counts.sum())
    found |= {"labels": rng.integers(len(LABELS), size=counts.sum(), dtype=np.int32)}
    return found | {
        "times": times,
        "source_times": times,
        "ends": counts.cumsum(),
        "features": features(counts.sum()),
    }


def write_store(location, seconds=SECONDS, kinds=tuple(RECIPES), segment=True):
    """Chunks and shards are tiny, and each stream has two parts, so that reads cross every boundary."""
    rng = np.random.default_rng(0)
    index = Index(find_store(location, may_be_new=True))
    upkeep.prepare(index, Findings([], {}), [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "CHUNK_BYTES", 64)
        patch.setattr(arrays, "CHUNKS_PER_SHARD", 3)
        for kind in kinds:
            target = Target(kind, index.next_generation, {"kind": kind, **RECIPES[kind]})
            for ids in (list(seconds)[::2], list(seconds)[1::2]):
                with PartWriter(index.folder, target) as writer:
                    for video_id in ids:
                        writer.append(video_id, made_up(kind, video_id, seconds[video_id], rng))
                        writer.keep(
                            video_id, Source(video_id, "x", f"/{video_id}.mp4", "", seconds[video_id])
                        )
                    writer.commit()
    if segment:
        vqa_pipe.segment(location, method="windows", window=1)
    return location


def damage(location, kind, how):
    """Harm one shard of features, and leave the rest."""
    shard = min(location.glob(f"{kind}/*/features/c.0.0"))
    if how == "missing":
        shard.unlink()
    else:
        shard.write_bytes(bytes(shard.stat().st_size))

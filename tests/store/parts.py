"""Stores of made-up numbers, written through the store's own writer."""

import numpy as np

from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import find_store
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter


def frames(value, rows=3, width=8):
    times = np.arange(rows) / 4
    return {"times": times, "source_times": times, "features": np.full((rows, width), value, np.float16)}


def open_writer(store, stream="frames", model="made-up"):
    index = Index(find_store(store, may_be_new=True))
    upkeep.prepare(index, Findings([], {}), [])
    return PartWriter(index.folder, Target(stream, index.next_generation, {"kind": "frames", "model": model}))


def add(writer, video_id, arrays, fingerprint="first"):
    writer.append(video_id, arrays)
    writer.keep(video_id, Source(video_id, fingerprint, duration=len(arrays["times"]) / 4))


def write_part(store, videos, fingerprint="first", **target):
    with open_writer(store, **target) as writer:
        for video_id, arrays in videos.items():
            add(writer, video_id, arrays, fingerprint)
        writer.commit()

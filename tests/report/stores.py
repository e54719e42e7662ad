"""Stores of made-up features: for real files whose pictures show their frame numbers, or for no files."""

from itertools import islice

import numpy as np

from tests.media import write_video
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.identity import fingerprint, stamp
from vqa_pipe.pipeline.store.folder import open_folder
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import restore_root
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter, write_notes

FPS, SECONDS = 8, 4
HTML = "<img src=x onerror=alert(1)></script>\"'&amp;"
LABELS = ["cup", "kettle", f"lamp {HTML}"]
MIDDLE, CORNER = [0.3, 0.4, 0.6, 0.7], [0.0, 0.0, 0.2, 0.2]
REGIONS = {"kind": "regions", "model": "made-up", "fps": 1.0, "labels": LABELS}


def filmed(video_id, path, seconds=SECONDS):
    clip = Clip(video_id, str(write_video(path, seconds=seconds, fps=FPS)))
    return Source(video_id, fingerprint(clip), clip.path, stamp(clip), seconds)


def regions(seconds):
    """Each second, a lamp in a corner. In the middle is a cup, and from halfway a kettle."""
    times = np.arange(max(seconds, 1), dtype=float)
    labels = np.array([[time >= seconds / 2, 2] for time in times], np.int32).ravel()
    return {
        "times": times,
        "source_times": times,
        "ends": 2 * np.arange(1, len(times) + 1),
        "boxes": np.array([MIDDLE, CORNER] * len(times), np.float32),
        "scores": np.array([0.9, 0.6] * len(times), np.float32),
        "labels": labels,
        "features": np.eye(4, dtype=np.float16)[labels],
    }


def write_store(path, sources, failures=()):
    folder, sources = open_folder(path), iter(sources)
    restore_root(folder)
    generation = Index(folder).next_generation
    while batch := list(islice(sources, 1000)):
        with PartWriter(folder, Target("regions", generation, REGIONS)) as writer:
            for source in batch:
                writer.append(source.video_id, regions(source.duration))
                writer.keep(source.video_id, source)
            writer.commit()
    write_notes(folder, generation, list(failures))
    return path

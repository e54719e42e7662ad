"""Videos and stores with made-up features."""

from pkgutil import resolve_name

import numpy as np

from vqa_pipe.manifests.video import Stream, Video
from vqa_pipe.pipeline.segmentation.scene import Scene
from vqa_pipe.pipeline.segmentation.settings import METHODS, SegmentSettings
from vqa_pipe.pipeline.store.nodes import find_store, restore_root
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter

LABELS = list("abcdef")
WIDTH = 32


def box(label, x=0.5, y=0.5, score=0.9):
    return label, x, y, score


def centred(text):
    """`ab a -` is three rows: a and b in the centre, a alone, and nothing."""
    return [[box(label) for label in row if label != "-"] for row in text.split()]


def regions(rows, fps=4):
    boxes = [each for row in rows for each in row]
    corners = [(x - 0.05, y - 0.05, x + 0.05, y + 0.05) for _, x, y, _ in boxes]
    arrays = {
        "times": np.arange(len(rows)) / fps,
        "ends": np.cumsum([len(row) for row in rows]),
        "boxes": np.array(corners, np.float32).reshape(-1, 4),
        "scores": np.array([score for *_, score in boxes], np.float32),
        "labels": np.array([LABELS.index(label) for label, *_ in boxes], np.int32),
        "features": np.random.default_rng(0).random((len(boxes), 4)).astype(np.float16),
    }
    return Stream({"kind": "regions", "labels": LABELS}, arrays)


def shots(*lengths, noise=0.3, seed=0):
    """(sum of lengths, WIDTH) features that scatter about another direction in each shot."""
    rng = np.random.default_rng(seed)
    means = np.repeat(rng.normal(size=(len(lengths), WIDTH)), lengths, axis=0)
    return means + noise * rng.normal(size=means.shape)


def frames(features, fps=4):
    arrays = {"times": np.arange(len(features)) / fps, "features": features.astype(np.float16)}
    return Stream({"kind": "frames"}, arrays)


def video(*streams, video_id="v", duration=None):
    if duration is None:
        duration = max(stream.read("times")[-1] for stream in streams) + 0.25
    return Video(video_id, duration, {stream.recipe["kind"]: stream for stream in streams})


def scene(*streams, **settings):
    return Scene(video(*streams), SegmentSettings(**settings))


def cuts(method, *streams, **settings):
    return resolve_name(METHODS[method].function)(scene(*streams, **settings)).tolist()


def write_store(path, videos):
    folder = find_store(path, may_be_new=True)
    restore_root(folder)
    for kind, stream in videos[0].streams.items():
        with PartWriter(folder, Target(kind, 1, dict(stream.recipe))) as writer:
            for each in videos:
                writer.append(each.video_id, each.streams[kind].arrays)
                writer.keep(each.video_id, Source(each.video_id, "content", duration=each.duration))
            writer.commit()
    return path

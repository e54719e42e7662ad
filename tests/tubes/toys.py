"""A store whose tiny grids show where each actor is and what it does, and the table of its tubes."""

import csv

import numpy as np

from vqa_pipe.manifests.tube import Tube
from vqa_pipe.pipeline.store.folder import open_folder
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import restore_root
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter

CLASSES = ("hop", "spin")
SECONDS, STEPS, SIDE = 4, 4, 6
RECIPE = {"kind": "motion", "model": "toy", "fps": 16.0, "window": 16, "grid": True}
SMALL = {"hidden": 32, "heads": 2, "queries": 4, "frames": 4, "decoder_layers": 1, "feature_dropout": 0}


def tube(label, start, end, box, score=1.0, drift=0.0):
    times = np.arange(start, end, 1 / 16)
    boxes = np.array(box) + drift * (times - start)[:, None] * [1, 0, 1, 0]
    return Tube(label, times, boxes, np.full(len(times), score))


def invent(count, seed=0):
    """Each video has an actor on the left and one on the right, who start and stop on quarter seconds."""
    rng = np.random.default_rng(seed)
    videos = {}
    for number in range(count):
        videos[f"v{number:02}"] = []
        for left in (0.02, 0.52):
            x, y, start = left + rng.uniform(0, 0.08), rng.uniform(0, 0.45), rng.integers(0, 7) / 4
            end = start + rng.integers(6, 11) / 4
            box = x, y, x + 0.33, y + 0.5
            videos[f"v{number:02}"].append(tube(CLASSES[rng.integers(2)], start, end, box, drift=0.02))
    return videos


def grid_of(tubes, seconds, rng):
    grid = rng.normal(0, 0.05, (seconds * STEPS, SIDE, SIDE, 8))
    ys, xs = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE
    for step, cells in enumerate(grid):
        time = (step + 0.4) / STEPS
        for each in (each for each in tubes if each.start <= time <= each.end):
            x1, y1, x2, y2 = each.box_at(time)
            inside = (x1 <= xs) & (xs <= x2) & (y1 <= ys) & (ys <= y2)
            cells[inside, CLASSES.index(each.label)] += 1
            cells[inside, 2] = 5 * ((x1 + x2) / 2 - xs[inside])
            cells[inside, 3] = 5 * ((y1 + y2) / 2 - ys[inside])
    return grid.reshape(seconds, STEPS, SIDE, SIDE, -1).astype(np.float16)


def write_store(path, videos, seconds=SECONDS, recipe=RECIPE, fingerprint="toy"):
    folder, rng = open_folder(path), np.random.default_rng(0)
    restore_root(folder)
    target = Target("motion", Index(folder).next_generation, recipe, {"model": "toy"})
    with PartWriter(folder, target) as writer:
        for video_id, tubes in videos.items():
            grid = grid_of(tubes, seconds, rng)
            rows = {"spans": np.arange(seconds)[:, None] + [0.0, 1.0], "features": grid.mean(axis=(1, 2, 3))}
            writer.append(video_id, rows | ({"grid": grid} if recipe.get("grid") else {}))
            writer.keep(video_id, Source(video_id, fingerprint, duration=seconds))
        writer.commit()
    return path


def write_table(path, videos, splits=None):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["video_id", "split", "tube", "label", "time", "x1", "y1", "x2", "y2", "score"])
        for video_id, tubes in videos.items():
            split = (splits or {}).get(video_id, "")
            writer.writerow([video_id, split])
            for number, each in enumerate(tubes):
                for time, box, score in zip(each.times, each.boxes, each.scores, strict=True):
                    writer.writerow([video_id, split, number, each.label, time, *box, score])
    return path


def write_ava(path, videos, first_second=0, also=()):
    """With the action ids `also` for every actor."""
    lines = []
    for video_id, tubes in videos.items():
        for second in range(1, SECONDS):
            lines.append(f"{video_id},{first_second + second:04}")
            for person, each in enumerate(tubes):
                box = ",".join(f"{side:.3f}" for side in each.box_at(second))
                ids = (CLASSES.index(each.label) + 1, *also) if each.start <= second <= each.end else ()
                lines += [f"{video_id},{first_second + second:04},{box},{id_},{person}" for id_ in ids]
    path.write_text("\n".join(lines) + "\n")
    return path

"""What `--fast` costs the frames stream: its cosine with the default's rows, and a linear probe's score.

    python -m benchmarks.fast_mode VIDEOS FOLDER [QA]

Both stores are kept in FOLDER. The probe is a ridge classifier on each video's mean feature. It has no seed,
so the two scores differ only through the features.
"""

import sys
import time
from pathlib import Path

import numpy as np

import vqa_pipe
from vqa_pipe.manifests.questions import read_questions

RIDGE = 0.1


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def probe(store, questions):
    """Percent right on the test split, after fitting on the others."""
    features = unit(np.stack([store[each.video_id].frames.mean(axis=0) for each in questions]))
    labels = np.unique([each.answer for each in questions], return_inverse=True)[1]
    test = np.array([each.split == "test" for each in questions])
    known, targets = features[~test], np.eye(labels.max() + 1)[labels[~test]]
    weights = known.T @ np.linalg.solve(known @ known.T + RIDGE * np.eye(len(known)), targets)
    right = (features[test] @ weights).argmax(axis=1) == labels[test]
    return f"{100 * right.mean():.1f} ({right.sum()} of {len(right)} clips)"


def main(videos, folder, qa=None):
    stores = {}
    for mode in ("default", "fast"):
        began = time.perf_counter()
        vqa_pipe.extract(videos, Path(folder, mode), preset="light", regions="none", fast=mode == "fast")
        stores[mode] = vqa_pipe.open_store(Path(folder, mode))
        score = f"; the probe scores {probe(stores[mode], read_questions(qa))}" if qa else ""
        print(f"{mode}: {time.perf_counter() - began:.0f} s{score}", flush=True)
    pairs = zip(stores["default"].values(), stores["fast"].values(), strict=True)
    by_video = [np.vecdot(unit(exact.frames), unit(fast.frames)) for exact, fast in pairs]
    cosines = np.concatenate(by_video)
    print(f"{len(cosines):,} rows: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}")
    print(f"The worst video's mean is {min(each.mean() for each in by_video):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

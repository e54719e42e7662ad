"""TubeR's ablations, beside a fixed average box.

    python benchmarks/tubes.py TUBES --store STORE --out FOLDER [--split val] [--epochs N] [SETTINGS...]

Each SETTINGS is one run's, such as `switch=false` or `frames=4,time_pool=2`; `default` changes nothing.
Finished runs in FOLDER are reused.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import vqa_pipe
from vqa_pipe.heads.tuber.metrics import Scorer
from vqa_pipe.manifests.tube import Boxes, Tube

ABLATIONS = (
    "default",
    "context=short",
    "context=none",
    "switch=false",
    "query=single",
    "attention=full",
    "frames=2,time_pool=2",
    "guided=false",
)


def average_box(tubes: str, split: str) -> dict:
    """The training split's mean box and commonest class, in every frame."""
    truth = vqa_pipe.read_tubes(tubes)
    taught = [marked.boxes for marked in truth.videos.values() if marked.split == "train"]
    box = np.concatenate([each.boxes for each in taught]).mean(axis=0)
    ((label, _),) = Counter(label for each in taught for label in each.labels).most_common(1)
    scorer = Scorer(truth.format)
    for marked in (each for each in truth.videos.values() if each.split == split):
        scorer.add(
            marked, Boxes.of([Tube(label, marked.moments()[[0, -1]], np.array([box, box]), np.ones(2))])
        )
    return scorer.summary()


def show(name: str, result: dict) -> None:
    maps = [result["frame_map"], *result["video_map"].values()]
    errors = [result["boundary_error"][side] for side in ("start", "end")]
    cells = [f"{each:.1f}" for each in maps] + ["" if each is None else f"{each:.2f}" for each in errors]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tubes")
    parser.add_argument("settings", nargs="*", default=ABLATIONS)
    parser.add_argument("--store", required=True)
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--epochs", type=int, default=30)
    given = parser.parse_intermixed_args()

    print("| Run | Frame mAP | Video mAP 0.2 | 0.5 | 0.75 | 0.5:0.95 | Start error | End error |")
    show("fixed average box", average_box(given.tubes, given.split))
    for name in given.settings:
        settings = {} if name == "default" else dict(pair.split("=") for pair in name.split(","))
        vqa_pipe.train(
            given.tubes, given.out / name, given.store, epochs=given.epochs, head_settings=settings
        )
        show(name, vqa_pipe.evaluate(given.tubes, given.store, run=given.out / name, split=given.split))


if __name__ == "__main__":
    main()

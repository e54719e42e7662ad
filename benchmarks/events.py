"""The default segmentation beside Algorithm 1, fixed windows and PySceneDetect.

    VQA_PIPE_DATA=DIR python -m benchmarks.events WORK

DIR holds real videos in `natural/`, and `videos/` and `qa.csv` in `actions/`. Whatever WORK lacks is
generated, spliced and extracted into it, so a second run only segments. The exit status is 1 if the default
misses a target.
"""

import argparse
import csv
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import av
import numpy as np
import scenedetect
from PIL import Image, ImageOps

import vqa_pipe
from vqa_pipe.manifests.video import Video
from vqa_pipe.synthetic.corpus import generate

TOLERANCE = 0.5  # seconds
FPS = 4
GENERATED_VIDEOS = 400
SPLICES, CLIPS_PER_SPLICE = 20, 6
SPLICE_FPS, SPLICE_SIZE = 15, (320, 240)
CLIP_SECONDS = (1.25, 5)
NATURAL_SHARE = 0.25  # of the clips in splices
# Videos without shot cuts. No recording is in both sets.
NATURAL = {
    "tuning": (
        "action_dog_walk",
        "bedroom_children",
        "kitchen_bread",
        "static_bottles_40s",
        "static_cups_720p",
    ),
    "held-out": (
        *("action_eye_makeup_240p", "charades_bedroom_31s", "ego_desk_bottle_1080p", "ego_kitchen_41s"),
        *("kitchen_pancake", "static_coffee_720p", "static_people_139s"),
    ),
}
TARGETS = {"generated": 0.85, "splices": 0.9, "one frame": 0.05}

Cuts = Mapping[str, Sequence[float]]  # by video id


@dataclass(frozen=True)
class Footage:
    videos: Path
    store: Path
    truth: Cuts  # names the videos that are scored


def matches(found: Sequence[float], true: Sequence[float]) -> int:
    """The most pairs within the tolerance, where no cut is in two pairs. Both lists rise."""
    count, unpaired = 0, list(true)
    for cut in found:
        unpaired = [each for each in unpaired if each >= cut - TOLERANCE]
        if unpaired and unpaired[0] <= cut + TOLERANCE:
            count, unpaired = count + 1, unpaired[1:]
    return count


def boundary_scores(found: Cuts, truth: Cuts) -> tuple[float, float, float]:
    """F1, precision and recall over all videos' cuts. A video's start and end are not cuts."""
    hits = sum(matches(found[name], true) for name, true in truth.items())
    guesses, wanted = (sum(len(cuts[name]) for name in truth) for cuts in (found, truth))
    return 2 * hits / max(guesses + wanted, 1), hits / max(guesses, 1), hits / max(wanted, 1)


def rows_per_event(found: Cuts, videos: Mapping[str, Video]) -> np.ndarray:
    edges = (
        [0, *np.searchsorted(videos[name].times + 1e-9, cuts), len(videos[name].times)]
        for name, cuts in found.items()
    )
    return np.concatenate([np.diff(each) for each in edges])


def recordings(data: Path, which: str) -> tuple[list[list[Path]], list[list[Path]]]:
    """Natural and action recordings, each as the files that were cut from it."""
    actions: dict[str, list[Path]] = {}
    with (data / "actions" / "qa.csv").open() as table:
        for row in csv.DictReader(table):
            if row["split"] == ("train" if which == "tuning" else "test"):
                path = data / "actions" / "videos" / f"{row['video_id']}.mp4"
                actions.setdefault(row["video_id"].rpartition("_")[0], []).append(path)
    natural = [[path] for path in sorted((data / "natural").iterdir()) if path.stem in NATURAL[which]]
    return natural, list(actions.values())


def excerpt(path: Path, rng: Random) -> Iterator[Image.Image]:
    """Some seconds from the first 20 of a file, filling the splice's picture."""
    with av.open(path) as container:
        length = min(container.duration / av.time_base, 20)
    seconds = min(rng.uniform(*CLIP_SECONDS), length)
    start = rng.uniform(0, length - seconds)
    for frame in vqa_pipe.sample_frames(path, SPLICE_FPS, start=start, end=start + seconds):
        yield ImageOps.fit(Image.fromarray(frame.rgb), SPLICE_SIZE)


def write_splice(path: Path, sources: Sequence[Path], rng: Random) -> list[float]:
    """Gives the times of the joins."""
    count, ends = 0, []
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", rate=SPLICE_FPS, options={"preset": "veryfast", "threads": "1"}
        )
        stream.codec_context.width, stream.codec_context.height = SPLICE_SIZE
        for source in sources:
            for picture in excerpt(source, rng):
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
                count += 1
            ends.append(count / SPLICE_FPS)
        container.mux(stream.encode())
    return ends[:-1]


def splices(data: Path, work: Path, which: str) -> Footage:
    folder = work / f"splices-{which}"
    joins_file = folder / "joins.json"
    if not joins_file.exists():
        folder.mkdir(exist_ok=True)
        rng, joins = Random(which), {}
        natural, actions = recordings(data, which)
        for number in range(SPLICES):
            count = min(sum(rng.random() < NATURAL_SHARE for _ in range(CLIPS_PER_SPLICE)), len(natural))
            chosen = rng.sample(natural, count) + rng.sample(actions, CLIPS_PER_SPLICE - count)
            sources = [rng.choice(files) for files in rng.sample(chosen, len(chosen))]
            joins[f"{number:02}"] = write_splice(folder / f"{number:02}.mp4", sources, rng)
        joins_file.write_text(json.dumps(joins))
    store = work / f"splices-{which}.zarr"
    extract([folder], store, regions_fps=1)
    return Footage(folder, store, json.loads(joins_file.read_text()))


def generated(work: Path, corpus: Path | None, store: Path | None, split: str) -> Footage:
    corpus = corpus or work / "generated"
    if not corpus.exists():
        generate(corpus, videos=GENERATED_VIDEOS)
    truth = {
        name: [event["start"] for event in video["events"][1:]]
        for name, video in json.loads((corpus / "events.json").read_text()).items()
        if video["split"] == split
    }
    if store is None:
        store = work / "generated.zarr"
        extract([corpus / "videos" / f"{name}.mp4" for name in truth], store, regions_fps=0.5)
    return Footage(corpus / "videos", store, truth)


def natural(data: Path, work: Path, store: Path | None) -> Footage:
    if store is None:
        store = work / "natural.zarr"
        extract([data / "natural"], store, regions_fps=FPS)
    return Footage(data / "natural", store, {name: [] for name in vqa_pipe.open_store(store)})


def extract(sources: Sequence[Path], store: Path, regions_fps: float) -> None:
    if failed := vqa_pipe.extract(
        sources, store=store, preset="light", fps=FPS, regions_fps=regions_fps
    ).failed:
        sys.exit(f"could not extract {failed}")


def by_each_method(footage: Footage) -> Iterator[tuple[str, Cuts]]:
    with tempfile.TemporaryDirectory() as scratch:
        store = shutil.copytree(footage.store, Path(scratch) / "store")  # the original keeps its default
        for title, method in (("default", None), ("Algorithm 1", "objects"), ("2 s windows", "windows")):
            videos = vqa_pipe.open_store(store, events=vqa_pipe.segment(store, method=method).stream)
            yield title, {name: videos[name].events[1:, 0].tolist() for name in footage.truth}
    files = {path.stem: path for path in footage.videos.iterdir()}
    for detector in (scenedetect.ContentDetector, scenedetect.AdaptiveDetector):
        # Its default of 15 frames is 0.6 s at 25 fps, but longer than a generated event at 8 fps.
        shots = {
            name: scenedetect.detect(str(files[name]), detector(min_scene_len="0.6s"))
            for name in footage.truth
        }
        cuts = {name: [start.seconds for start, _ in found[1:]] for name, found in shots.items()}
        yield f"PySceneDetect {detector.__name__}", cuts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpus", type=Path, help="a generated corpus to use")
    parser.add_argument("--corpus-store", type=Path, help="its store, with frames and regions")
    parser.add_argument("--natural-store", type=Path, help="a store of natural/, with frames and regions")
    parser.add_argument("--tuning", action="store_true", help="score validation videos and tuning splices")
    options = parser.parse_args()
    if "VQA_PIPE_DATA" not in os.environ:
        parser.error("VQA_PIPE_DATA does not name a folder of real media")
    data, work = Path(os.environ["VQA_PIPE_DATA"]), options.work
    work.mkdir(parents=True, exist_ok=True)

    labelled = {
        "generated": generated(
            work, options.corpus, options.corpus_store, "val" if options.tuning else "test"
        ),
        "splices": splices(data, work, "tuning" if options.tuning else "held-out"),
    }
    cells: dict[str, list[str]] = {}
    met = True
    for name, footage in labelled.items():
        print(f"{name}: {len(footage.truth)} videos, {sum(map(len, footage.truth.values()))} true cuts")
        for title, cuts in by_each_method(footage):
            f1, precision, recall = boundary_scores(cuts, footage.truth)
            cells.setdefault(title, []).append(f"{f1:.3f} ({precision:.2f}, {recall:.2f})")
            met &= title != "default" or f1 >= TARGETS[name]
    footage = natural(data, work, options.natural_store)
    for title, cuts in by_each_method(footage):
        rows = rows_per_event(cuts, vqa_pipe.open_store(footage.store))
        brief = float(np.mean(rows <= 1))
        cells[title] += [str(len(rows)), f"{brief:.1%}"]
        met &= title != "default" or brief < TARGETS["one frame"]

    print("\n| Method | Generated: F1 (P, R) | Splices: F1 (P, R) | Natural: events | One frame long |")
    print("|---|---|---|---|---|")
    for title, row in cells.items():
        print(f"| {' | '.join([title, *row])} |")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

"""Seeded videos whose events each show one of a few things, in whichever streams a test asks for."""

import re

import numpy as np

from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.scoring.metrics import score
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.training.trainer import train
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Stream, Video

THINGS = ("cup", "knife", "teddy bear", "sink")
WIDTH = 16
FPS = 4
LOOKS = np.random.default_rng(0).normal(size=(len(THINGS), WIDTH))
FEATURES = {
    kind: {"stream": kind, "recipe": {"model": f"made-up {kind}"}}
    for kind in ("frames", "regions", "motion", "events")
}


def features_of(things, rng):
    return (LOOKS[things] + 0.5 * rng.normal(size=(len(things), WIDTH))).astype(np.float16)


def regions_of(times, counts, labels, rng):
    """A regions stream whose features are noise, so that only the names say what is there."""
    total = len(labels)
    arrays = {
        "times": times,
        "ends": np.cumsum(counts),
        "labels": np.asarray(labels, np.int16),
        "boxes": np.tile(np.float32([0.4, 0.4, 0.6, 0.6]), (total, 1)),
        "scores": np.ones(total, np.float32),
        "features": rng.normal(size=(total, WIDTH)).astype(np.float16),
    }
    return Stream({"labels": THINGS}, arrays)


def make_video(video_id, things, rng, kinds=("frames",), seconds=1.0, path=""):
    """Event i lasts `seconds` and shows THINGS[things[i]]. Every third frame has no regions."""
    things = np.asarray(things)
    edges = seconds * np.arange(len(things) + 1)
    times = np.arange(max(round(edges[-1] * FPS), 1)) / FPS
    shown = things[np.searchsorted(edges[:-1], times, "right") - 1]
    events = {"spans": np.column_stack([edges[:-1], edges[1:]])}
    streams = {"events": Stream({}, events)}
    if "frames" in kinds:
        streams["frames"] = Stream({}, {"times": times, "features": features_of(shown, rng)})
    if "motion" in kinds:
        streams["motion"] = Stream({}, {"spans": events["spans"], "features": features_of(things, rng)})
    if "regions" in kinds:
        # A bystander with the better score comes first; the focal weights favour the thing after it.
        busy = np.arange(len(times)) % 3 != 2
        labels = np.column_stack([rng.integers(len(THINGS), size=busy.sum()), shown[busy]]).ravel()
        streams["regions"] = regions_of(times, 2 * busy, labels, rng)
        events["weights"] = np.tile(np.float16([0.1, 0.9]), busy.sum())
    return Video(video_id, float(edges[-1]), streams, path)


def split_of(number):
    return {0: "test", 1: "val"}.get(number % 5, "train")


def naming_task(count=40, **options):
    """Questions and videos: each video shows one thing, and every question asks what it is."""
    rng = np.random.default_rng(1)
    videos = {f"v{n}": make_video(f"v{n}", [n % 4], rng, **options) for n in range(count)}
    return [Question(f"v{n}", "What is it?", THINGS[n % 4], split_of(n)) for n in range(count)], videos


def fit(questions, videos, out, *, on_epoch=None, head_settings=None, **settings):
    """Train a narrow head briefly. These features have too few channels for the default dropout."""
    head_settings = {"hidden": 32, "min_steps": 10, "feature_dropout": 0.3} | (head_settings or {})
    settings = TrainSettings(**{"epochs": 3, "learning_rate": 0.01} | settings, head_settings=head_settings)
    return train(questions, videos, out, settings, features=FEATURES, on_epoch=on_epoch)


def contents(folder):
    """A run's files, without the epochs' timings, which alone differ between equal trainings."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    if "run.json" in files:
        files["run.json"] = re.sub(
            rb'("(?:data|compute|validation)_seconds": )[\d.]+', rb"\1", files["run.json"]
        )
    return files


def ask(run, questions, videos):
    return [answer.text for answer in Answerer(run).answer(questions, videos)]


class Metered:
    """An array that counts the rows read from it."""

    def __init__(self, array):
        self.array, self.shape, self.rows_read = array, array.shape, 0

    def __getitem__(self, rows):
        self.rows_read += len(self.array[rows])
        return self.array[rows]


def score_on(split, questions, videos, run):
    chosen = [question for question in questions if question.split == split]
    return score(chosen, ask(run, chosen, videos))

"""A pilot extracts a random sample into a scratch store, projects the rest, and checks it against fp32."""

import math
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.pipeline.extraction.agreement import Agreement, agreement
from vqa_pipe.pipeline.extraction.plan import Recording
from vqa_pipe.pipeline.extraction.task import ExtractTask
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store.folder import open_folder
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.reader import Store

CHECKED_FILES, CHECKED_SECONDS = 4, 2  # fp32 is slow

Run = Callable[[ExtractTask, list[Recording]], tuple[Tally, float]]


@dataclass(frozen=True)
class Projection:
    """For all that is left to extract, on one machine like this one."""

    sampled_files: int
    total_files: int
    failed_in_sample: int
    video_hours: float
    hours: float
    bytes: int
    shares: dict[str, float]  # of the time: decoding, each stream's model, and writing
    agreement: dict[str, Agreement]  # with fp32, by kind of stream; empty if the run is exact itself

    @property
    def bottleneck(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)


def project(task: ExtractTask, recordings: list[Recording], files: int, run: Run) -> Projection:
    sample = random.Random(0).sample(recordings, min(files, len(recordings)))
    with _scratch(task) as trial:
        tally, seconds = run(trial, sample)
        if not tally.done:
            raise VqaPipeError(
                f"every video in the pilot failed, such as: {next(iter(tally.failed.values()))}"
            )
        agreed = {} if _exact(task).setup == task.setup else _against_fp32(trial, sample, run)
    scale, busy = len(recordings) / len(sample), sum(tally.busy_seconds.values())
    return Projection(
        sampled_files=len(sample),
        total_files=len(recordings),
        failed_in_sample=len(tally.failed),
        video_hours=tally.video_seconds * scale / 3600,
        hours=seconds * scale / 3600,
        bytes=round(tally.bytes * scale),
        shares={activity: spent / busy for activity, spent in tally.busy_seconds.items()},
        agreement=agreed,
    )


@contextmanager
def _scratch(task: ExtractTask) -> Iterator[ExtractTask]:
    with tempfile.TemporaryDirectory(prefix="vqa-pipe-pilot-") as scratch:
        yield replace(task, folder=open_folder(scratch))


def _exact(task: ExtractTask) -> ExtractTask:
    """The same streams in fp32, and without `--fast`."""
    choices = {stream: replace(choice, fast=False) for stream, choice in task.setup.choices}
    targets = {
        stream: replace(task.targets[stream], recipe=resolve(each).recipe) for stream, each in choices.items()
    }
    return replace(
        task, targets=targets, setup=replace(task.setup, choices=tuple(choices.items()), precision="fp32")
    )


def _against_fp32(trial: ExtractTask, sample: list[Recording], run: Run) -> dict[str, Agreement]:
    fast = Store(Index(trial.folder), {})
    starts: list[Recording] = []
    for wanted in (each.wanted[0] for each in sample):
        if len(starts) < CHECKED_FILES and wanted.clip.video_id in fast:
            end = min(wanted.clip.start + CHECKED_SECONDS, wanted.clip.end or math.inf)
            starts.append(Recording([wanted._replace(clip=replace(wanted.clip, end=end))], size=1))
    if not starts:
        return {}
    with _scratch(_exact(trial)) as exact:
        run(exact, starts)
        return agreement(fast, Store(Index(exact.folder), {}))

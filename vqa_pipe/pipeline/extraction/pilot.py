"""A pilot extracts a random sample into a scratch store, and projects the rest from it."""

import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.pipeline.extraction.plan import Recording
from vqa_pipe.pipeline.extraction.task import ExtractTask
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store.folder import open_folder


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

    @property
    def bottleneck(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)


def project(
    task: ExtractTask,
    recordings: list[Recording],
    files: int,
    run: Callable[[ExtractTask, list[Recording]], tuple[Tally, float]],
) -> Projection:
    sample = random.Random(0).sample(recordings, min(files, len(recordings)))
    with tempfile.TemporaryDirectory(prefix="vqa-pipe-pilot-") as scratch:
        tally, seconds = run(replace(task, folder=open_folder(scratch)), sample)
    if not tally.done:
        raise VqaPipeError(f"every video in the pilot failed, such as: {next(iter(tally.failed.values()))}")
    scale, busy = len(recordings) / len(sample), sum(tally.busy_seconds.values())
    return Projection(
        sampled_files=len(sample),
        total_files=len(recordings),
        failed_in_sample=len(tally.failed),
        video_hours=tally.video_seconds * scale / 3600,
        hours=seconds * scale / 3600,
        bytes=round(tally.bytes * scale),
        shares={activity: spent / busy for activity, spent in tally.busy_seconds.items()},
    )

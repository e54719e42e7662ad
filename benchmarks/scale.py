"""How time, memory and the number of files grow with a corpus. Every figure is of a whole process.

python -m benchmarks.scale entries [10000 100000 1000000]
python -m benchmarks.scale files [10000]
python -m benchmarks.scale length [6 60] [--frames resnet50]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import click
import numpy as np

from tests.media import write_video
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.identity import stamp
from vqa_pipe.pipeline.extraction.options import choose_streams
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.folder import open_folder
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import restore_root
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.writer import PartWriter

VIDEOS_PER_PART = 1000
FRAMES_ONLY = ["--preset", "light", "--regions", "none", "--frames"]
ROW = {"times": np.zeros(1), "source_times": np.zeros(1), "features": np.ones((1, 8), np.float16)}
REGION = {"ends": np.ones(1, int), "boxes": np.zeros((1, 4)), "scores": np.ones(1), "labels": np.ones(1, int)}
READ_ONE = (
    "import sys, vqa_pipe; video = vqa_pipe.open_store(sys.argv[1])['5/5000']; video.frames, video.regions"
)
# A child's peak starts at its parent's, so a small process in between does the measuring.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measure(*arguments: str | Path) -> str:
    """The seconds and peak memory of a Python process."""
    began = time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-c", MEASURE, sys.executable, *arguments])
    return f"{time.perf_counter() - began:.2f} s, {int(kilobytes) / 1024:,.0f} MB"


def write_entries(videos: Path, store: Path, count: int) -> None:
    """Empty files, and a store of `light`'s two streams that holds a made-up row for each."""
    folder = open_folder(store)
    restore_root(folder)
    targets = [
        Target(name, 1, resolve(choice).recipe) for name, choice in choose_streams(preset="light").items()
    ]
    numbers = iter(range(count))
    while batch := list(islice(numbers, VIDEOS_PER_PART)):
        sources = []
        (videos / str(batch[0] // VIDEOS_PER_PART)).mkdir(parents=True)
        for video_id in (f"{number // VIDEOS_PER_PART}/{number}" for number in batch):
            clip = Clip(video_id, f"{videos}/{video_id}.mp4")
            Path(clip.path).write_bytes(b"")
            sources.append(Source(video_id, os.urandom(16).hex(), clip.path, stamp(clip), duration=0.25))
        for target in targets:
            with PartWriter(folder, target) as writer:
                for source in sources:
                    writer.append(source.video_id, ROW | REGION if target.stream == "regions" else ROW)
                    writer.keep(source.video_id, source)
                writer.commit()
    upkeep.finish(Index(folder), Findings([], {}))


@click.group(help=__doc__)
def main() -> None: ...


@main.command()
@click.argument("counts", nargs=-1, type=click.IntRange(10_000))
def entries(counts: tuple[int, ...]) -> None:
    """Opening, status and planning."""
    for count in counts or (10_000, 100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            videos, store = Path(scratch, "videos"), Path(scratch, "store")
            write_entries(videos, store, count)
            rerun = ["-m", "vqa_pipe", "extract", videos, "--preset", "light", "--store"]
            click.echo(f"{count:,} videos")
            click.echo(f"  open and read one   {measure('-c', READ_ONE, store)}")
            click.echo(f"  status              {measure('-m', 'vqa_pipe', 'status', '--store', store)}")
            click.echo(f"  plan, all new       {measure(*rerun, Path(scratch, 'new'), '--dry-run')}")
            click.echo(f"  rerun, all done     {measure(*rerun, store)}")


@main.command()
@click.argument("count", default=10_000)
def files(count: int) -> None:
    """Really extract many one-row videos, and count the store's files."""
    with tempfile.TemporaryDirectory() as scratch:
        videos, store = Path(scratch, "videos"), Path(scratch, "store")
        first = write_video(videos / "0.mp4", seconds=0.25, fps=8)
        for number in range(1, count):
            shutil.copy(first, videos / f"{number}.mp4")
        cost = measure(
            "-m", "vqa_pipe", "extract", videos, "--store", store, *FRAMES_ONLY, "resnet18.a1_in1k"
        )
        click.echo(f"{count:,} videos: {len(list(store.rglob('*'))):,} files and folders; {cost}")


@main.command()
@click.argument("minutes", nargs=-1, type=int)
@click.option("--frames", default="resnet50", show_default=True)
def length(minutes: tuple[int, ...], frames: str) -> None:
    """Extract one long video."""
    for each in (0, *(minutes or (6, 60))):  # the first only converts the model
        with tempfile.TemporaryDirectory() as scratch:
            video = write_video(Path(scratch, "long.mp4"), seconds=each * 60, fps=4)
            cost = measure(
                "-m", "vqa_pipe", "extract", video, "--store", Path(scratch, "store"), *FRAMES_ONLY, frames
            )
            if each:
                click.echo(f"{each} minutes: {cost}")


if __name__ == "__main__":
    main()

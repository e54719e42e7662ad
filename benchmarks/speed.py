"""Time whole processes side by side: `vqa-pipe extract`, a tuned script and the usual script.

    python benchmarks/speed.py [SOURCE...] [--work frames|standard] [--tuned] [--runs 3]

Without a SOURCE, it takes `natural` in the folder that VQA_PIPE_DATA names.
The usual script does only frames, so `standard` is timed against the tuned one. That reads with decord, which
fails on some files, such as GIFs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

import vqa_pipe
from vqa_pipe.manifests.sources import find_clips
from vqa_pipe.pretrained import hub_client

MODEL = "resnet50.a1_in1k"
USUAL, TUNED, OURS = "usual script", "tuned script", "vqa-pipe"


def command(contender: str, work: str, videos: list[str], out: Path) -> list[str | Path]:
    if contender == USUAL:
        return [sys.executable, Path(__file__).with_name("usual_script.py"), MODEL, out, *videos]
    if contender == TUNED:
        return [sys.executable, Path(__file__).with_name("tuned_script.py"), work, out, *videos]
    streams = ["--frames", MODEL, "--regions", "none", "--motion", "none"] * (work == "frames")
    return [sys.executable, "-m", "vqa_pipe", "extract", *videos, "--store", out, *streams]


def count_rows(contender: str, out: Path) -> int:
    if contender == OURS:
        return sum(len(video.times) for video in vqa_pipe.open_store(out).values())
    return sum(len(np.load(file)) for file in out.glob("*-frames.npy" if contender == TUNED else "*"))


def run(contender: str, work: str, videos: list[str]) -> tuple[float, int]:
    """Seconds from the process's start to its exit, and the rows that it wrote."""
    with tempfile.TemporaryDirectory() as scratch:
        out, began = Path(scratch, "out"), time.perf_counter()
        process = subprocess.run(command(contender, work, videos, out), capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if process.returncode:
            raise click.ClickException(f"{contender} failed:\n{process.stderr}")
        return seconds, count_rows(contender, out)


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
@click.option("--work", type=click.Choice(["frames", "standard"]), default="frames", show_default=True)
@click.option("--tuned", is_flag=True, help="Also time the tuned script on frames.")
@click.option("--runs", default=3, show_default=True)
def main(sources: tuple[str, ...], work: str, tuned: bool, runs: int) -> None:
    if not sources and "VQA_PIPE_DATA" not in os.environ:
        raise click.UsageError("name some videos, or set VQA_PIPE_DATA")
    videos = [clip.path for clip in find_clips(sources or [f"{os.environ['VQA_PIPE_DATA']}/natural"]).clips]
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(hub_client().constants.HF_HUB_ETAG_TIMEOUT)  # for the peers too
    peers = [USUAL, *[TUNED] * tuned] if work == "frames" else [TUNED]
    results: dict[str, list[tuple[float, int]]] = {contender: [] for contender in (*peers, OURS)}
    for contender in results:  # untimed: downloads the weights, and converts the model
        run(contender, work, [min(videos, key=os.path.getsize)])
    for _ in range(runs):
        for contender, timings in results.items():
            timings.append(run(contender, work, videos))

    medians = {}
    click.echo(f"{len(videos)} videos, {work}, median of {runs} interleaved runs")
    for contender, timings in results.items():
        seconds = [each for each, _ in timings]
        medians[contender] = statistics.median(seconds)
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        click.echo(f"  {contender:13} {medians[contender]:6.1f} s ({spread}), {timings[0][1]} rows")
    for peer in peers:
        click.echo(f"  {OURS} is {medians[peer] / medians[OURS]:.2f}x as fast as the {peer}")


if __name__ == "__main__":
    main()

"""Time whole processes side by side, in turns: vqa-pipe and its peers.

    python -m benchmarks.speed [SOURCE...] [--work frames|light|standard|decoding]... [--runs 3] [--out FILE]

Each SOURCE, such as a folder that `benchmarks.inputs` wrote, gives a row of the table. Without one, it takes
`natural` in the folder that VQA_PIPE_DATA names. A peer that cannot read the videos is shown as failing.
"""

import json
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

PEERS = Path(__file__).with_name("peers")
OURS = "vqa-pipe"
EXTRACTORS = ("usual script", "tuned script", OURS, f"{OURS} --fast")
DECODERS = ("decord", "torchcodec", "ffmpeg", OURS)
STREAMS = {
    "frames": ["--preset", "light", "--regions", "none"],
    "light": ["--preset", "light"],
    "standard": [],
}


def command(contender, work, videos, out):
    if work == "decoding":
        return [PEERS / "decoders.py", contender, *videos]
    if contender.startswith(OURS):
        return ["-m", "vqa_pipe", "extract", *videos, "--store", out, *STREAMS[work], *contender.split()[1:]]
    return [PEERS / f"{contender.replace(' ', '_')}.py", work, out, *videos]


def run(contender, work, videos):
    """The seconds, and the pictures that were sampled. None if a peer fails."""
    with tempfile.TemporaryDirectory() as scratch:
        out, began = Path(scratch, "out"), time.perf_counter()
        done = subprocess.run(
            [sys.executable, *command(contender, work, videos, out)], capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
        if done.returncode and contender.startswith(OURS):
            raise click.ClickException(f"{contender} failed:\n{done.stderr}")
        if done.returncode:
            click.echo(f"{contender} failed: {done.stderr.strip()[-200:]}", err=True)
            return None
        if work == "decoding":
            return tuple(map(json.loads, done.stdout.split()))
        if contender.startswith(OURS):
            return seconds, sum(len(video.times) for video in vqa_pipe.open_store(out).values())
        return seconds, sum(len(np.load(file)) for file in out.glob("*-resnet.npy"))


def race(contenders, work, videos, runs):
    rounds = [[run(contender, work, videos) for contender in contenders] for _ in range(runs)]
    return {
        contender: {"seconds": [round(seconds, 2) for seconds, _ in results], "pictures": results[0][1]}
        for contender, results in zip(contenders, zip(*rounds, strict=True), strict=True)
        if all(results)
    }


def cell(results, contender):
    if contender not in results:
        return "fails"
    seconds = results[contender]["seconds"]
    ratio = statistics.median(seconds) / statistics.median(results[OURS]["seconds"])
    spread = f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
    return spread if contender.startswith(OURS) else f"{spread}, {ratio:.1f}x"


@click.command(help=__doc__)
@click.argument("sources", nargs=-1)
@click.option("--work", "works", type=click.Choice([*STREAMS, "decoding"]), multiple=True, default=["frames"])
@click.option("--without", multiple=True, metavar="NAME", help="Leave out a column, such as 'usual script'.")
@click.option("--runs", default=3, show_default=True)
@click.option(
    "--out", type=click.File("a"), help="Add the timings to this JSONL file, for `benchmarks.chart`."
)
def main(sources, works, without, runs, out):
    if not sources and "VQA_PIPE_DATA" not in os.environ:
        raise click.UsageError("name some videos, or set VQA_PIPE_DATA")
    sets = {
        Path(source).name: [clip.path for clip in find_clips([source]).clips]
        for source in sources or [f"{os.environ['VQA_PIPE_DATA']}/natural"]
    }
    smallest = min((video for videos in sets.values() for video in videos), key=os.path.getsize)
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(hub_client().constants.HF_HUB_ETAG_TIMEOUT)  # for the peers too
    for work in works:
        contenders = [
            name for name in (DECODERS if work == "decoding" else EXTRACTORS) if name not in without
        ]
        race(contenders, work, [smallest], 1)  # untimed: downloads the weights, and converts the models
        click.echo(f"\n| {work} | Pictures | {' | '.join(contenders)} |\n{'|---' * (len(contenders) + 2)}|")
        for name, videos in sets.items():
            results = race(contenders, work, videos, runs)
            cells = " | ".join(cell(results, contender) for contender in contenders)
            click.echo(f"| {name} | {results[OURS]['pictures']} | {cells} |")
            if out:
                print(json.dumps({"work": work, "input": name, "results": results}), file=out, flush=True)


if __name__ == "__main__":
    main()

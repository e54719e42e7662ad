"""Commands, and an epoch of every head, on a made-up corpus and on one ten times larger.

    python -m benchmarks.commands [--videos 50] [commands] [heads]

A video lasts 30 s, and has the `light` preset's widths, 12 regions a frame and four questions.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

import vqa_pipe
from benchmarks.made_up import write_store
from benchmarks.scale import measure
from tests.importing import releases
from vqa_pipe.heads.settings import HEADS

ROWS, REGIONS, QUESTIONS = 120, 12, 4
WORDS = ["red", "cup", "knife", "left", "two", "sink", "open", "before", "after", "plate"]
ROCK_SHARE = 10  # its language models are slow, so it gets this many times fewer questions
COMMANDS = (
    "--help",
    "doctor",
    "status",
    "segment",
    "verify",
    "stats qa.csv",
    "train qa.csv --out run --epochs 1",
    "evaluate qa.csv --run run --save-predictions answers.csv",
    "evaluate qa.csv --predictions answers.csv",
    "compare qa.csv --out runs --head question-only --head vqa-bow --seeds 1 --epochs 1",
    "ask run video-0000001 what?",
    "report --run run --qa qa.csv",
    "import regions.in.tsv --store imported.zarr",
    "gc",
)


def write_corpus(videos):
    """In the working folder."""
    rng = np.random.default_rng(0)
    ids = write_store(Path("features.zarr"), videos, rows=ROWS, width=2048, regions=REGIONS, region_width=256)
    plain, choosing = ["video_id,split,question,answer"], ["video_id,split,question,answer,choices,reason"]
    for number, video_id in enumerate(ids * QUESTIONS):
        split = {0: "test", 1: "val"}.get(number % 5, "train")
        words, choices = " ".join(rng.choice(WORDS, 8)), rng.permutation(WORDS)[:4]
        plain.append(f"{video_id},{split},what {words}?,{rng.choice(choices)}")
        choosing.append(f"{plain[-1]},{'|'.join(choices)},{words}")
    Path("qa.csv").write_text("\n".join(plain))
    Path("choices.csv").write_text("\n".join(choosing[: 1 + len(ids) * QUESTIONS // ROCK_SHARE]))
    picture = releases.picture(width=2048)
    releases.write_tsv(Path("regions.in.tsv"), {f"image{number}": picture for number in range(20 * videos)})


def epoch(head):
    """The second one, which starts with what the first has cached."""
    qa = "choices.csv" if head.startswith("rock") else "qa.csv"
    run = vqa_pipe.train(qa, f"heads/{head}", head=head, epochs=2, head_settings={"min_steps": 1})
    last = run.metrics["history"][-1]
    waited, learnt = last["data_seconds"], last["data_seconds"] + last["compute_seconds"]
    return f"{learnt + last['validation_seconds']:.2f} s" + (f", {waited / learnt:.0%}" if waited else "")


def column(videos, parts):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_corpus(videos)
        cells = {}
        for command in COMMANDS if "commands" in parts else ["segment"]:
            cells[command] = measure("-m", "vqa_pipe", "--quiet", *command.split())
        return cells | {
            f"An epoch of {head}, and its wait": epoch(head) for head in HEADS if "heads" in parts
        }


def main(videos, parts):
    small, large = (column(count, parts or ["commands", "heads"]) for count in (videos, 10 * videos))
    print(f"| Work | {videos:,} videos | {10 * videos:,} videos |\n|---|---|---|")
    for name, cell in small.items():
        print(f"| {name} | {cell} | {large[name]} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--videos", type=int, default=50)
    main(**vars(parser.parse_args()))

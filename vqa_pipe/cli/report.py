"""`vqa-pipe report`."""

from collections import defaultdict
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, some
from vqa_pipe.cli.values import NAME_OR_PATH, PATH


@click.command(
    epilog=options.examples("report", "report --run run --qa qa.csv", "report --videos 0 --id kitchen")
)
@options.store
@click.option("--out", type=PATH, metavar="FOLDER", help="It replaces an earlier report. [default: report]")
@click.option("--videos", type=int, metavar="N", help="Write a page for this many videos. [default: 40]")
@click.option("--id", "ids", multiple=True, metavar="ID", help="And for this one. It can be repeated.")
@click.option("--pictures/--no-pictures", default=True, help="Take pictures from the source files, or not.")
@options.pairs("--read", metavar="KIND=NAME", help="Show this stream for a kind.")
@click.option("--run", type=PATH, metavar="RUN", help="Add this run's learning curves.")
@click.option("--qa", type=PATH, metavar="QA", help="Add its scores on these questions, and some answers.")
@click.option(
    "--baseline",
    type=NAME_OR_PATH,
    metavar="RUN|none",
    help="Score it beside this run. [default: train a blind one]",
)
@click.option("--split", metavar="train|val|test|all", help="[default: test, or the only split in QA]")
@options.qa_format
@options.for_tubes
@options.device
@options.text_weights
def report(**settings: Any) -> None:
    """Write an HTML report on the store, and on a run. It opens from the disk, with no network."""
    written = vqa_pipe.report(**options.given(settings))
    echo(f"Wrote {written.path}: {counted(written.videos, 'video')}, {len(written.pages):,} with a page")
    blank = defaultdict(list)
    for video_id, why in written.without_pictures.items():
        blank[why].append(video_id)
    for why, ids in blank.items():
        echo(f"No pictures, as {why}: {some(ids)}", err=True)

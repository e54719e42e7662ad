"""`vqa-pipe segment`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, exit_if_failed, progress_line
from vqa_pipe.cli.values import PATH
from vqa_pipe.manifests.outputs import check_output
from vqa_pipe.pipeline.segmentation.settings import FOCUS_SHAPES, METHODS, SegmentSettings
from vqa_pipe.pipeline.segmentation.table import EventRow, event_rows, save_csv

DEFAULTS = SegmentSettings()


@click.command(epilog=options.examples("segment --print", "segment --method windows --window 2"))
@options.store
@click.option("--method", type=click.Choice(list(METHODS)), help="[default: the first that the store allows]")
@click.option("--focus", type=click.Choice(FOCUS_SHAPES), help=f"Its shape. [default: {DEFAULTS.focus}]")
@click.option(
    "--tau", type=float, help=f"The focus's radius, as a share of a side. [default: {DEFAULTS.tau}]"
)
@click.option("--epsilon", type=float, help=f"The weight of a box in focus. [default: {DEFAULTS.epsilon}]")
@click.option("--min-score", type=float, help=f"The weakest central object. [default: {DEFAULTS.min_score}]")
@click.option("--penalty", type=float, help=f"Higher gives fewer events. [default: {DEFAULTS.penalty}]")
@click.option(
    "--min-length", type=float, help=f"The shortest event in seconds. [default: {DEFAULTS.min_length}]"
)
@click.option("--revision", type=int, hidden=True)  # so that every setting in a recipe is an option
@click.option("--window", type=float, help=f"Seconds, for --method windows. [default: {DEFAULTS.window}]")
@click.option("--regions", metavar="NAME", help="The regions stream to read, if there are several.")
@click.option("--frames", metavar="NAME", help="The frames stream to read, if there are several.")
@click.option("--print", "as_table", is_flag=True, help="Print the events as a table.")
@click.option("--save", type=PATH, metavar="FILE.csv", help="Write the events as CSV.")
@options.scheduler
@options.shard
def segment(as_table: bool, save: str | None, **settings: Any) -> None:
    """Apply focal attention, and cut the stored videos into events.

    Nothing is extracted again. Segmentations with different settings coexist, and the latest is the default.
    """
    if settings["window"] is not None and settings["method"] != "windows":
        raise click.UsageError("--window needs --method windows")
    if save:
        check_output("--save", save, [".csv"])
    with progress_line() as show:
        result = vqa_pipe.segment(on_progress=show, **options.given(settings))
    echo(
        f"Segmented {counted(result.done, 'video')} by {result.method} into {result.stream}; "
        f"{result.already_done:,} already done, {len(result.failed):,} failed",
        err=as_table,
    )
    if as_table or save:
        videos = vqa_pipe.open_store(settings["store"], regions=settings["regions"], events=result.stream)
        if save:
            save_csv(event_rows(videos), Path(save))
        if as_table:
            print_table(event_rows(videos), id_width=max(map(len, ["video_id", *videos])))
    exit_if_failed(result.failed)


def print_table(rows: Iterable[EventRow], id_width: int) -> None:
    echo(f"{'video_id':{id_width}}  event     start       end  objects")
    for video_id, event, start, end, objects in rows:
        echo(f"{video_id:{id_width}}  {event:5}  {start:8.2f}  {end:8.2f}  {objects}".rstrip())

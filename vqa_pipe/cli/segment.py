"""`vqa-pipe segment`."""

from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, exit_if_failed, progress_line
from vqa_pipe.pipeline.segmentation.settings import FOCUS_SHAPES, METHODS, SegmentSettings

DEFAULTS = SegmentSettings()


@click.command()
@options.store
@click.option("--method", type=click.Choice(list(METHODS)), help="[default: the first that the store allows]")
@click.option("--focus", type=click.Choice(FOCUS_SHAPES), help=f"Its shape. [default: {DEFAULTS.focus}]")
@click.option(
    "--tau", type=float, help=f"The focus's radius, as a share of a side. [default: {DEFAULTS.tau}]"
)
@click.option("--epsilon", type=float, help=f"The weight of a box in focus. [default: {DEFAULTS.epsilon}]")
@click.option("--min-score", type=float, help=f"The weakest central object. [default: {DEFAULTS.min_score}]")
@click.option("--window", type=float, help=f"Seconds, for --method windows. [default: {DEFAULTS.window}]")
@click.option("--regions", metavar="NAME", help="The regions stream to read, if there are several.")
@click.option("--frames", metavar="NAME", help="The frames stream to read, if there are several.")
@options.scheduler
@options.shard
def segment(**settings: Any) -> None:
    """Apply focal attention, and cut the stored videos into events.

    Nothing is extracted again. Segmentations with different settings coexist, and the latest is the default.
    """
    with progress_line() as show:
        result = vqa_pipe.segment(on_progress=show, **options.given(settings))
    echo(
        f"Segmented {counted(result.done, 'video')} by {result.method} into {result.stream}; "
        f"{result.already_done:,} already done, {len(result.failed):,} failed"
    )
    exit_if_failed(result.failed)

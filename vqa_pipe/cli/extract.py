"""`vqa-pipe extract`."""

from typing import TYPE_CHECKING, Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, duration, echo, exit_if_failed, note, progress_line, size, tallied
from vqa_pipe.cli.values import PATH
from vqa_pipe.manifests.locations import redact

if TYPE_CHECKING:
    from vqa_pipe.pipeline.extraction.pilot import Projection

PILOT_FILES = 20


@click.command(
    epilog=options.examples(
        "extract videos/ --preset light",
        "extract clips.csv --store s3://bucket/features.zarr --shard 0/8",
    )
)
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="SOURCE...")
@options.store
@click.option("--preset", type=options.PRESET, help="The models to use. [default: standard]")
@options.models
@click.option("--fps", type=float, help="Rows a second. [default: 4]")
@click.option("--regions-fps", type=float, help="Detections a second. [default: --fps]")
@click.option("--motion-fps", type=float, help="Pictures a second for the 3D-CNN. [default: 16]")
@click.option("--max-regions", type=int, help="The most regions kept per frame. [default: 36]")
@click.option("--min-score", type=float, help="The weakest detection kept. [default: 0.2]")
@click.option(
    "--class-names", type=PATH, metavar="FILE", help="One name a line, for your own detector checkpoint."
)
@click.option("--whole-picture", is_flag=True, help="Squeeze the picture in, instead of cropping its centre.")
@click.option(
    "--motion-grid", is_flag=True, help="Also keep the 3D-CNN's grid, for tuber: up to 4.7 GB an hour."
)
@click.option("--fast", is_flag=True, help="Approximate: use 8-bit integers, and skip near-identical frames.")
@options.weights
@click.option("--regions-as", metavar="NAME", help="Store the regions under this stream name.")
@click.option("--frames-as", metavar="NAME", help="Store the frames under this stream name.")
@click.option("--motion-as", metavar="NAME", help="Store the motion under this stream name.")
@click.option("--images", is_flag=True, help="Also take the images in folders that hold videos.")
@click.option(
    "--image-fps", type=float, help="Read each folder of numbered images as one video at this rate."
)
@click.option("--id-prefix", metavar="TEXT", help="Put this before every id.")
@click.option("--replace", is_flag=True, help="Let another video take an id that the store already has.")
@options.device
@click.option(
    "--precision",
    type=click.Choice(["auto", "fp32"]),
    help="fp32 is plain torch, the reference. [default: auto]",
)
@click.option("--workers", type=int, help="Videos decoded at once. [default: half the cores, at least 2]")
@options.scheduler
@options.shard
@click.option(
    "--timeout", type=float, help="Seconds that a decoder may hang before its video fails. [default: 120]"
)
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option(
    "--pilot",
    type=int,
    is_flag=False,
    flag_value=PILOT_FILES,
    metavar="[N]",
    help=f"Time N random files ({PILOT_FILES} if not given), project the rest, and compare with fp32.",
)
def extract(sources: tuple[str, ...], **settings: Any) -> None:
    """Extract features from videos into the store.

    A SOURCE is a file, a folder, a glob or a manifest, on a disk or at a URL. Only what the store lacks is
    computed, so run the same command again after an interruption.
    """
    if sources[-1].rstrip("/").endswith(".zarr"):
        raise click.UsageError(f"a SOURCE holds videos; to name a store, write --store {redact(sources[-1])}")
    with progress_line() as show:
        result = vqa_pipe.extract(sources, on_progress=show, **options.given(settings))
    if result.skipped:
        note(f"Skipped {tallied(result.skipped)}")
    if settings["scheduler"] and result.tally.devices:
        note(f"The workers ran on {' and '.join(sorted(result.tally.devices))}")
    if settings["dry_run"] or settings["pilot"]:
        why = f" ({tallied(result.planned)})" if result.planned else ""
        work = f"Would extract {counted(sum(result.planned.values()), 'video')}{why}"
    else:
        work = f"Extracted {counted(result.done, 'video')}"
    echo(f"{work}; {result.already_done:,} already done, {len(result.failed):,} failed")
    if result.projection:
        _print_projection(result.projection)
    exit_if_failed(result.failed)


def _print_projection(pilot: "Projection") -> None:
    shares = ", ".join(
        f"{name} {share:.0%}" for name, share in sorted(pilot.shares.items(), key=lambda x: -x[1])
    )
    sample = f"{pilot.sampled_files:,} of {counted(pilot.total_files, 'file')}"
    echo(f"Pilot on {sample} ({pilot.failed_in_sample} failed)")
    echo(f"  video       {duration(pilot.video_hours * 3600)}")
    echo(f"  store       {size(pilot.bytes)}")
    echo(f"  time        {duration(pilot.hours * 3600)} on this machine")
    echo(f"  bottleneck  {pilot.bottleneck} ({shares})")
    echo(f"  speed       {pilot.video_hours / pilot.hours:,.1f}x real time")
    for kind, each in pilot.agreement.items():
        found = f"{each.found:,} of fp32's {each.compared:,} found, " * (kind == "regions")
        cosine = "nothing to compare" if each.cosine is None else f"mean cosine {each.cosine:.4f} with fp32"
        echo(f"  {kind:12}{found}{cosine}")

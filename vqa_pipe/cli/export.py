"""`vqa-pipe export`."""

from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, echo_some, progress_line, some
from vqa_pipe.cli.values import PATH
from vqa_pipe.pipeline.exporting.contract import FORMATS, FRAME_SIZE

KINDS = FORMATS["hdf5"].kinds


@click.command(epilog=options.examples("export features.h5", "export output --format npy"))
@click.argument("out", type=PATH)
@options.store
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: from OUT's suffix]")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Only this. Repeat for more.")
@click.option("--video", "video_ids", metavar="ID", multiple=True, help="Only this video. Repeat for more.")
@click.option("--regions", metavar="NAME", help="The regions stream to read, if there are several.")
@click.option("--frames", metavar="NAME", help="Likewise for frames.")
@click.option("--motion", metavar="NAME", help="Likewise for motion.")
@click.option("--events", metavar="NAME", help="Likewise for events. [default: the latest]")
@click.option("--tubes", metavar="NAME", help="Likewise for tubes. [default: the latest]")
@click.option(
    "--frame-size",
    type=int,
    nargs=2,
    metavar="W H",
    help="For tsv's boxes. [default: {} {}]".format(*FRAME_SIZE),
)
@click.option("--overwrite", is_flag=True, help="Replace the file, or the folder of an earlier export.")
def export(out: str, store: str, video_ids: tuple[str, ...], **settings: Any) -> None:
    """Write the store in another tool's format.

    \b
    OUT.h5            every array, as HDF5
    OUT.parquet       one --kind as a table, with its features
    OUT.tsv           regions, as bottom-up attention writes them
    OUT.csv           events
    OUT --format npy  a folder of frames and motion, as video_features writes them
    OUT --format vtt  a folder of events, as WebVTT
    """
    videos = vqa_pipe.open_store(store, **{kind: settings.pop(kind) for kind in KINDS})
    with progress_line() as show:
        result = vqa_pipe.export(out, videos, video_ids=video_ids or None, on_progress=show, **settings)
    for kind, lacking in result.lacking.items():
        echo(f"No {kind} for {counted(len(lacking), 'video')}: {some(lacking)}", err=True)
    if videos.failures and not video_ids:
        echo(f"{counted(len(videos.failures), 'video')} failed to extract; see `vqa-pipe status`", err=True)
    if result.renamed:
        echo(f"{counted(len(result.renamed), 'video')} got another name, to suit the format:", err=True)
        echo_some([f"{video_id!r} is {name}" for video_id, name in result.renamed.items()], err=True)
    written = ", ".join(f"{kind} of {counted(count, 'video')}" for kind, count in result.videos.items())
    echo(f"Exported {written} to {out}")

"""`vqa-pipe import`."""

from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, exit_if_failed, progress_line
from vqa_pipe.cli.values import PATH


@click.command("import", epilog=options.examples("import trainval.tsv --class-names objects_vocab.txt"))
@click.argument("source", type=PATH)
@options.store
@click.option(
    "--format", type=click.Choice(["envqa", "tsv", "npz"]), help="[default: recognised by the files' names]"
)
@click.option("--class-names", type=PATH, metavar="FILE", help="The objects' vocabulary, one name a line.")
@click.option(
    "--attribute-names", type=PATH, metavar="FILE", help="The attributes' vocabulary, one name a line."
)
@click.option("--image-fps", type=float, help="Join numbered images into videos at this rate. [envqa: 4]")
@click.option("--frame-size", type=int, nargs=2, metavar="W H", help="For envqa's boxes. [default: 400 400]")
@click.option("--model", metavar="TEXT", help="The detector's name, for the recipe and for reports.")
@click.option("--regions-as", metavar="NAME", help="Store the regions under this stream name.")
@click.option("--id-prefix", metavar="TEXT", help="Put this before every id.")
@click.option("--replace", is_flag=True, help="Let another video take an id that the store already has.")
def import_features(**settings: Any) -> None:
    """Store region features that another tool computed.

    SOURCE is a folder of Env-QA's released features, or a file or folder of bottom-up-attention TSV or NPZ
    features. Only what the store lacks is written, so run the same command again after an interruption.
    """
    with progress_line() as show:
        result = vqa_pipe.import_features(on_progress=show, **options.given(settings))
    for why, count in result.remarks.items():
        echo(f"{counted(count, 'clip')} {why}", err=True)
    streams = " and ".join(filter(None, (result.stream, result.events)))
    echo(
        f"Imported {counted(result.done, 'video')} into {streams}; "
        f"{result.already_done:,} already done, {len(result.failed):,} failed"
    )
    exit_if_failed(result.failed)

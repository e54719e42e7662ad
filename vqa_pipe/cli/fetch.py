"""`vqa-pipe fetch`."""

import shlex
from typing import Any

import click

from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, size
from vqa_pipe.cli.values import PATH


@click.command(
    epilog=options.examples(
        "fetch weights/ --preset light",
        "fetch weights/ --frames resnet18 --head rock",
    )
)
@click.argument("weights", type=PATH, metavar="DIR")
@click.option("--preset", type=options.PRESET, help="Its models. [default: standard, if nothing is named]")
@options.models
@click.option("--head", "heads", type=options.HEAD, multiple=True, metavar="HEAD", help="Its text models.")
@click.option(
    "--text-model",
    "text_models",
    multiple=True,
    metavar="NAME",
    help="A sentence encoder, captioner or the like, by its name on Hugging Face.",
)
def fetch(**settings: Any) -> None:
    """Download weights into a folder, for machines without a network.

    There, pass --weights DIR. Run it again to add more models.
    """
    if (name := settings["weights"]) in options.PRESET.choices and not settings["preset"]:
        raise click.UsageError(f"DIR is a folder to fill: write `vqa-pipe fetch weights/ --preset {name}`")
    from vqa_pipe.pipeline.fetching import fetch as run_fetch

    fetched = run_fetch(**options.given(settings))
    for model, files in fetched.items():
        echo(f"{model}: {counted(len(files), 'file')}, {size(sum(file.stat().st_size for file in files))}")
    if any(fetched.values()):
        echo(f"Use them with --weights {shlex.quote(settings['weights'])}")
    else:
        echo("There is nothing to fetch: no pretrained weights are needed")

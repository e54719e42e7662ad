"""`vqa-pipe compare`."""

import json
from collections.abc import Mapping
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo
from vqa_pipe.cli.train import DEFAULTS, print_epoch, training_options
from vqa_pipe.cli.values import LOCAL_PATH, Name


@click.command(epilog=options.examples("compare qa.csv --out runs --head timeline --head tsea:hidden=128"))
@options.qa
@click.option(
    "--out",
    type=LOCAL_PATH,
    required=True,
    metavar="FOLDER",
    help="The runs go here. Finished ones are reused.",
)
@click.option(
    "--head",
    "heads",
    type=options.HEAD,
    multiple=True,
    metavar="NAME[:KEY=VALUE,...]",
    help=f"Repeat for each head. [default: {DEFAULTS.head} and tsea]",
)
@click.option("--seeds", type=int, help="How many, counting from --seed. [default: 3]")
@click.option(
    "--split",
    type=Name(lambda: ["test", "val"]),
    metavar="test|val",
    help="[default: test, or val if QA has no test split]",
)
@training_options
@options.as_json
def compare(as_json: bool, **settings: Any) -> None:
    """Train and score several heads, over several seeds. A baseline that sees only the question is added."""
    result = vqa_pipe.compare(on_epoch=print_epoch, **options.given(settings))
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    seeds = len(result["seeds"])
    split = "test split" if result["split"] == "test" else "validation split, which also chose the epoch"
    echo(f"Scores on the {split}: {'mean ± standard deviation of ' * (seeds > 1)}{counted(seeds, 'seed')}")
    types = sorted({name for row in result["heads"] for name in row["by_type"]})
    table = [["head", "all", *types]]
    table += [
        [row["head"], _cell(row), *map(_cell, map(row["by_type"].get, types))] for row in result["heads"]
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))


def _cell(summary: Mapping[str, Any] | None) -> str:
    if summary is None:
        return "-"
    return f"{summary['score']:.1f}" + ("" if summary["spread"] is None else f" ± {summary['spread']:.1f}")

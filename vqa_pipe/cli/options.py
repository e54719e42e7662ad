"""Options that several commands share. One that is left out is not passed on, so defaults live in the API."""

from collections.abc import Callable
from typing import Any

import click

from vqa_pipe.manifests.actions.formats import FORMATS
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE

store = click.option(
    "--store", default=DEFAULT_STORE, show_default=True, metavar="PATH_OR_URL", help="The feature store."
)
device = click.option("--device", metavar="DEVICE", help="auto (the default), cpu, cuda or cuda:N.")
weights = click.option("--weights", metavar="DIR", help="Look for model weights here first.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster.")
shard = click.option("--shard", metavar="I/N", help="Do one of N shares, as a job of an array does.")
qa_format = click.option(
    "--format",
    metavar="FORMAT",
    help=f"The format of QA: {', '.join(DATASETS)}; for tubes, {', '.join(FORMATS)}. [default: recognised]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def for_tubes(command: Callable[..., None]) -> Callable[..., None]:
    """What `train` and `evaluate` may need to read action tubes."""
    beside = "[default: the one beside QA]"
    for option in (
        click.option("--fold", type=int, metavar="1|2|3", help="Which of JHMDB's splits. [default: 1]"),
        click.option("--exclude", metavar="FILE|none", help=f"AVA's excluded seconds. {beside}"),
        click.option("--label-map", metavar="FILE|none", help=f"AVA's list of actions. {beside}"),
    ):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

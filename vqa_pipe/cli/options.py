"""Options that several commands share. One that is left out is not passed on, so defaults live in the API."""

from typing import Any

import click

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
    "--format", metavar="FORMAT", help=f"The format of QA: {', '.join(DATASETS)}. [default: recognised]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

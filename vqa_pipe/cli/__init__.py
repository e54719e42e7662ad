"""The command line. A command parses, calls one function, and prints."""

import os
import signal

import click

from vqa_pipe import __version__
from vqa_pipe.cli import (
    ask,
    compare,
    demo,
    detect,
    doctor,
    evaluate,
    export,
    extract,
    fetch,
    generate,
    importing,
    report,
    segment,
    stats,
    store,
    train,
)
from vqa_pipe.cli.group import Commands
from vqa_pipe.cli.options import examples


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples(
        "extract videos/ --preset light",
        "segment",
        "report",
        "train qa.csv --out run",
        'ask run kitchen "what happened after opening the fridge?"',
    ),
)
@click.version_option(__version__)
def main() -> None:
    """Turn a video corpus into a feature store, events and a trained QA head."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's warning is like Ctrl-C
    # torch's threads spin while they wait, which makes training several times slower on a shared machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


for command in (
    extract.extract,
    importing.import_features,
    segment.segment,
    stats.stats,
    train.train,
    evaluate.evaluate,
    compare.compare,
    ask.ask,
    detect.detect,
    report.report,
    export.export,
    store.status,
    store.verify,
    store.gc,
    fetch.fetch,
    doctor.doctor,
    generate.generate,
    demo.demo,
):
    main.add_command(command)

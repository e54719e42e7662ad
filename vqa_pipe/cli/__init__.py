"""The command line. A command parses, calls one function, and prints."""

import logging
import os
import signal
from typing import Any

import click

from vqa_pipe import __version__
from vqa_pipe.cli import (
    ask,
    compare,
    demo,
    detect,
    evaluate,
    extract,
    generate,
    importing,
    segment,
    stats,
    store,
    train,
)
from vqa_pipe.errors import UsageError, VqaPipeError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VqaPipeError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            click.echo("Stopped. Finished work is kept; run the command again to go on.", err=True)
            ctx.exit(130)


class Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def main() -> None:
    """Turn a video corpus into a feature store, events and a trained QA head."""
    logger = logging.getLogger("vqa_pipe")
    logger.handlers, logger.propagate = [Stderr()], False
    logger.setLevel(logging.INFO)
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
    store.status,
    store.verify,
    store.gc,
    generate.generate,
    demo.demo,
):
    main.add_command(command)

"""The group of commands, and what it says when one is mistyped or goes wrong."""

import difflib
import logging
import re
import shlex
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from vqa_pipe import __version__
from vqa_pipe.cli.global_options import global_options, off_switches
from vqa_pipe.cli.printing import echo, start_logging
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.locations import redact

log = logging.getLogger(__name__)

OTHER_WORDS = {
    "help": "--help",
    "version": "--version",
    "answer": "ask",
    "predict": "ask",
    "test": "evaluate",
    "score": "evaluate",
    "fit": "train",
    "info": "status",
    "list": "status",
    "check": "verify",
    "clean": "gc",
    "download": "fetch",
}
OTHER_OPTIONS = {  # what other tools call them; the first that the command has is suggested
    "--out": ("--store", "--save-predictions"),
    "--output": ("--out", "--store", "--save-predictions"),
    "-o": ("--out", "--store", "--save-predictions"),
    "--model": ("--head", "--run", "--frames"),
    "--lr": ("--learning-rate",),
    "--gpu": ("--device",),
    "--jobs": ("--workers",),
    "--config": ("--settings",),
}
_MISDASHED = re.compile(r"(?:-|-?[\u2013\u2014]-?)([a-z][a-z-]+)(?:=.*)?")  # as a word processor has them


class Commands(click.Group):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params += global_options()

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        assert cmd.callback
        cmd.params += [*off_switches(cmd), *global_options()]
        cmd.callback = partial(_run, cmd.callback)
        cmd.allow_extra_args = True  # `_run` refuses them, with advice
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work, not of the alphabet

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        start_logging()
        named = next((each for each in args if each in self.commands), None)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            option = error.option_name
            if not any(option in _options_of(command) for command in self.commands.values()):
                raise
            ctx.fail(f"put {option} after the command's name: vqa-pipe {named or 'COMMAND'} {option} ...")

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        word = args[0]
        if word in self.commands and not ctx.resilient_parsing:
            _check_dashes(self.commands[word], args[1:])
        if word in self.commands or word.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        near = [OTHER_WORDS[word]] if word in OTHER_WORDS else []
        near += difflib.get_close_matches(word.lower(), self.commands, n=1)
        advice = f"did you mean `vqa-pipe {near[0]}`?" if near else f"choose from {', '.join(self.commands)}"
        raise click.UsageError(f"there is no command {redact(word)!r}; {advice}", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.MissingParameter, click.NoSuchOption) as error:
            command = self.commands[str(ctx.invoked_subcommand)]
            message = error.format_message()
            if isinstance(error, click.NoSuchOption):
                near = _options_like(error.option_name, command)
                message = f"No such option {error.option_name}." + (
                    f" Did you mean {near[0]}?" if near else ""
                )
            raise click.UsageError(message + _first_example(command), error.ctx) from None
        except BrokenPipeError:  # the reader, such as `head`, has had enough; click ends quietly
            raise
        except (VqaPipeError, OSError, MemoryError) as error:
            log.debug("Where it went wrong:", exc_info=True)
            echo(f"Error: {_describe(error)}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            echo(
                "Stopped. Stored videos and finished epochs are kept; run the command again to go on.",
                err=True,
            )
            ctx.exit(130)


def _options_of(command: click.Command) -> list[str]:
    shown = (param for param in command.params if isinstance(param, click.Option) and not param.hidden)
    return [name for param in shown for name in param.opts]


def _options_like(typed: str, command: click.Command) -> list[str]:
    known = _options_of(command)
    meant = [name for name in OTHER_OPTIONS.get(typed, ()) if name in known]
    return meant[:1] or difflib.get_close_matches(typed, known, n=1, cutoff=0.75)


def _check_dashes(command: click.Command, args: list[str]) -> None:
    for match in filter(None, map(_MISDASHED.fullmatch, args)):
        if f"--{match[1]}" in [*_options_of(command), "--help"]:
            raise click.UsageError(f"write --{match[1]} with two plain dashes")


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, or lower --workers or --batch-size"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return redact(f"{place}{error.strerror or error}; --verbose shows what was being done")
    return str(error)


def _first_example(command: click.Command) -> str:
    found = re.search(r"^\s*(vqa-pipe .*)", f"{command.epilog}\n{command.help}", re.MULTILINE)
    return f" For example: {found[1]}" if found else ""


def _run(callback: Callable[..., Any], /, **values: Any) -> None:
    ctx = click.get_current_context()
    if ctx.args:
        ctx.fail(_about_extra_arguments(ctx))
    given = (f"{name}={value!r}" for name, value in values.items() if value not in (None, (), {}))
    log.debug("vqa-pipe %s, %s: %s", __version__, ctx.info_name, ", ".join(given))
    began = time.monotonic()
    callback(**values)
    log.debug("Finished in %.1f s", time.monotonic() - began)


def _about_extra_arguments(ctx: click.Context) -> str:
    extra, command = redact(shlex.join(ctx.args)), ctx.command
    arguments = [ctx.params[str(param.name)] for param in command.params if isinstance(param, click.Argument)]
    stores = [each for each in (*arguments, *ctx.args) if str(each).rstrip("/").endswith(".zarr")]
    if stores and "store" in ctx.params:
        advice = f"to name a store, write --store {redact(shlex.quote(stores[0]))}."
    elif arguments:
        advice = "put quotes around text that has spaces, and an option's name before each of its values."
    else:
        advice = "it takes only options."
    return f"{ctx.info_name} did not expect {extra}; {advice}{_first_example(command)}"

"""The options that every command has."""

import logging
from functools import partial
from pathlib import Path

import click

from vqa_pipe.cli.printing import echo, start_logging
from vqa_pipe.cli.values import PATH
from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.locations import redact


def global_options() -> list[click.Parameter]:
    early = partial(click.Option, is_eager=True, expose_value=False)
    quiet, verbose = partial(_set_level, logging.WARNING), partial(_set_level, logging.DEBUG)
    return [
        early(["--settings"], type=PATH, metavar="FILE", callback=_use, help="Take options from this TOML."),
        early(["-q", "--quiet"], is_flag=True, callback=quiet, help="Only results, warnings and errors."),
        early(["-v", "--verbose"], is_flag=True, callback=verbose, help="Log more, with the time."),
    ]


def _set_level(level: int, _: click.Context, __: click.Parameter, given: bool) -> None:
    if given:
        start_logging(level)


def _use(ctx: click.Context, _: click.Parameter, file: str | None) -> None:
    if file is None or ctx.resilient_parsing:
        return
    from vqa_pipe.cli.settings_file import read_settings

    group = ctx.find_root().command
    assert isinstance(group, click.Group)
    try:
        defaults = read_settings(Path(file), group.commands)
    except UsageError as error:
        echo(f"Error: {redact(str(error))}", err=True)
        ctx.exit(2)
    ctx.default_map = defaults if ctx.command is group else defaults[str(ctx.command.name)]


def off_switches(command: click.Command) -> list[click.Parameter]:
    """`--no-X` for each flag, so that the command line can overrule a settings file's `X = true`."""

    def forget(name: str, ctx: click.Context, _: click.Parameter, given: bool) -> None:
        if given and ctx.default_map:
            ctx.default_map.pop(name, None)  # click takes the options that were typed before the others

    switch = partial(click.Option, is_flag=True, hidden=True, expose_value=False)
    return [
        switch([f"--no-{param.opts[-1][2:]}"], callback=partial(forget, str(param.name)))
        for param in command.params
        if isinstance(param, click.Option) and param.is_bool_flag and not param.secondary_opts
    ]

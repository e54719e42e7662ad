"""The TOML file of `--settings`: a table of options for each command, and above those the shared ones."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from vqa_pipe.cli.values import Commas, Pair, starting_at
from vqa_pipe.errors import UsageError

SHARED = ("store", "weights", "device", "scheduler")  # each means the same to every command that has it
MOST_BYTES = 1_000_000


def read_settings(file: Path, commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """click's `default_map`. The whole file is checked, so a slip under [train] stops the first command."""
    document = _read_toml(file)
    tables = {name: table for name, table in document.items() if name in commands}
    shared = {key: value for key, value in document.items() if key not in commands}
    for key, value in shared.items():
        if key not in SHARED:
            raise UsageError(f"{file}: {_stray(key, value, commands)}")
    defaults = {}
    for name, command in commands.items():
        if not isinstance(table := tables.get(name, {}), dict):
            raise UsageError(f"{file}: {name} is a command, so write [{name}] and its options below that")
        options = _options(command)
        defaults[name] = _values(file, "", {key: shared[key] for key in shared if key in options}, options)
        defaults[name] |= _values(file, f"[{name}] ", table, options)
    return defaults


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise ValueError("it is far too long")
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows PowerShell's `>` writes
        return tomllib.loads(content.decode("utf-16" if is_wide else "utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the settings file {file}: {error.strerror}") from None
    except ValueError as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise UsageError(
            f'{file} is not TOML: {cause}. Its lines look like [extract], fps = 2 and preset = "light"'
        ) from None


def _options(command: click.Command) -> dict[str, click.Parameter]:
    """By the long name, without its dashes in front. Arguments count too."""
    return {
        _key(max(param.opts, key=len).lstrip("-")): param
        for param in command.params
        if not param.is_eager and (param.expose_value or not getattr(param, "hidden", False))
    }


def _key(spelling: str) -> str:
    return spelling.replace("_", "-")


def _stray(key: str, value: Any, commands: Mapping[str, click.Command]) -> str:
    if owners := [f"[{name}]" for name, command in commands.items() if _key(key) in _options(command)]:
        return f"put {key} under {' or '.join(owners)}; only {', '.join(SHARED)} go above the tables"
    if isinstance(value, dict):
        return f"there is no command [{key}]; {_nearest(key, commands)}"
    every = [*SHARED, *(each for command in commands.values() for each in _options(command))]
    return f"there is no option {key}; {_nearest(key, every)}"


def _nearest(key: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(_key(key).lower(), list(known), n=1, cutoff=0)
    return f"the nearest is {near[0]}"


def _values(
    file: Path, where: str, table: Mapping[str, Any], options: Mapping[str, click.Parameter]
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if (param := options.get(_key(key))) is None:
            raise UsageError(f"{file}: {where}has no option {key}; {_nearest(key, options)}")
        assert param.name
        if param.name in values:
            raise UsageError(f"{file}: {where}has {key} twice, once with - and once with _")
        try:
            values[param.name] = _value(param, value, file.parent)
        except click.BadParameter as error:
            raise UsageError(f"{file}: {where}{key}: {error.message}") from None
    return values


def _value(param: click.Parameter, value: Any, folder: Path) -> Any:
    if isinstance(param.type, Pair) and isinstance(value, dict):
        value = [f"{_key(key).replace('-', '_')}={_as_text(each)}" for key, each in value.items()]
    if isinstance(param.type, Commas) and isinstance(value, list):
        value = ",".join(map(_as_text, value))
    if not param.multiple and param.nargs == 1:
        return _one(param, value, folder)
    items = value if isinstance(value, list) else [value]
    if param.nargs > 1 and len(items) != param.nargs:
        raise click.BadParameter(f"it takes a list of {param.nargs}, not {value!r}")
    return [_one(param, each, folder) for each in items]


def _as_text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise click.BadParameter(f"it takes text, numbers, true or false, not {value!r}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _one(param: click.Parameter, value: Any, folder: Path) -> Any:
    kinds: tuple[type, ...]
    if isinstance(param.type, click.types.BoolParamType):
        kinds, wanted = (bool,), "true or false"
    elif isinstance(param.type, click.types.IntParamType):
        kinds, wanted = (int,), "a whole number"
    elif isinstance(param.type, click.types.FloatParamType):
        kinds, wanted = (int, float), "a number"
    else:
        kinds, wanted = (str,), "text in quotes"
    if type(value) not in kinds:
        raise click.BadParameter(f"it takes {wanted}, not {value!r}")
    if isinstance(value, str):
        value = starting_at(folder, param.type, value)
    param.type.convert(value, param, None)
    return value

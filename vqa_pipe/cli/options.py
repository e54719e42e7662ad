"""Options that several commands share. One that is left out is not passed on, so defaults live in the API."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from vqa_pipe.cli.values import NAME_OR_PATH, PATH, Model, Name, Pair
from vqa_pipe.heads.settings import HEADS, TUBER
from vqa_pipe.manifests.actions.formats import FORMATS
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE
from vqa_pipe.pretrained import WEIGHTS_VARIABLE

PRESET = click.Choice(["standard", "light"])  # the catalogue's, which is too slow to import for --help
HEAD = Name(lambda: [*HEADS.names(), TUBER])


def examples(*commands: str) -> str:
    """A command's `epilog`."""
    lines = "".join(f"\n  vqa-pipe {command}" for command in commands)
    return f"\b\nExample{'s' * (len(commands) > 1)}:{lines}"


def _look_in(ctx: click.Context, _: click.Parameter, folder: str | None) -> str | None:
    """Heads load their text models far from any argument, so the folder is named in the environment."""
    if folder is None or ctx.resilient_parsing:
        return folder
    if not Path(folder).is_dir():
        raise click.BadParameter(f"{folder} is not a folder; `vqa-pipe fetch DIR` makes one")
    before = os.environ.get(WEIGHTS_VARIABLE, "")
    ctx.find_root().call_on_close(partial(os.environ.update, {WEIGHTS_VARIABLE: before}))
    os.environ[WEIGHTS_VARIABLE] = str(Path(folder).absolute())
    return folder


def _as_mapping(ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """Those that are typed are added to a settings file's."""
    pairs = (*(ctx.default_map or {}).get(str(option.name), ()), *pairs)
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs)}


pairs = partial(click.option, type=Pair(), multiple=True, callback=_as_mapping, metavar="KEY=VALUE")
_weights = partial(
    click.option, "--weights", type=PATH, callback=_look_in, metavar="DIR", help="Look here first for models."
)
weights = _weights()
text_weights = _weights(expose_value=False)  # for a command that extracts nothing
qa = click.argument("qa", type=PATH)
store = click.option(
    "--store",
    type=PATH,
    default=DEFAULT_STORE,
    show_default=True,
    metavar="PATH_OR_URL",
    help="The feature store.",
)
device = click.option(
    "--device",
    type=Name(lambda: ["auto", "cpu", "cuda"]),
    metavar="DEVICE",
    help="auto (the default), cpu, cuda or cuda:N.",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster.")
shard = click.option("--shard", metavar="I/N", help="Do one of N shares, as a job of an array does.")
qa_format = click.option(
    "--format",
    type=Name(lambda: [*DATASETS.names(), *FORMATS]),
    metavar="FORMAT",
    help=f"The format of QA: {', '.join(DATASETS)}, or a plugin's; for tubes, {', '.join(FORMATS)}. "
    "[default: recognised]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def models(command: Callable[..., None]) -> Callable[..., None]:
    for kind, what in ("motion", "The 3D-CNN"), ("frames", "Any timm model"), ("regions", "The detector"):
        help = f"{what}, instead of the preset's."
        command = click.option(f"--{kind}", type=Model(kind), metavar="MODEL|none", help=help)(command)
    return command


def for_tubes(command: Callable[..., None]) -> Callable[..., None]:
    """What `train` and `evaluate` may need to read action tubes."""
    file = partial(click.option, type=NAME_OR_PATH, metavar="FILE|none")
    beside = "[default: the one beside QA]"
    for option in (
        click.option("--fold", type=int, metavar="1|2|3", help="Which of JHMDB's splits. [default: 1]"),
        file("--exclude", help=f"AVA's excluded seconds. {beside}"),
        file("--label-map", help=f"AVA's list of actions. {beside}"),
    ):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

"""The kinds of value that options take: how each completes, and where it starts in a settings file."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from vqa_pipe.manifests.locations import is_url


class Location(click.Path):
    """A path or a URL. Whoever reads or writes it says what else is wrong with it."""

    def __init__(self, local: bool = False) -> None:
        super().__init__(readable=False)
        self._local = local

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not str(value).strip():
            self.fail("it is empty; is a shell variable not set?", param, ctx)
        if self._local and is_url(str(value)):
            self.fail("it must be on this machine, not at a URL", param, ctx)
        return os.path.expanduser(value)  # noqa: PTH111  (pathlib would also fold a URL's slashes)


class NameOrPath(Location):
    """A name such as a video's id or `none`, unless there is such a file."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        return path if os.path.lexists(path) else value


class Name(click.ParamType):
    """One of the names that `known` gives, which plugins add to. The function that takes it checks it."""

    name = "name"

    def __init__(self, known: Callable[[], Iterable[str]]) -> None:
        self._known = known

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(name) for name in self._known() if name.startswith(incomplete)]


class Model(Name):
    """An extractor's name, which may go on with files: `i3d:FILE`."""

    def __init__(self, kind: Any) -> None:
        def known() -> list[str]:
            from vqa_pipe.extractors.catalog import model_names

            return [*(name for name in model_names(kind) if " " not in name and ":" not in name), "none"]

        super().__init__(known)


class Pair(click.ParamType):
    """KEY=VALUE, where the value may be a file."""

    name = "pair"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "=" not in value:
            self.fail(f"{value!r} is not {param and param.metavar}", param, ctx)
        return value


class Commas(click.ParamType):
    name = "list"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tuple(each.strip() for each in value.split(",")) if isinstance(value, str) else value


PATH, LOCAL_PATH, NAME_OR_PATH = Location(), Location(local=True), NameOrPath()


def starting_at(folder: Path, kind: click.ParamType, text: str) -> str:
    """The value, with any relative path in it started at `folder`."""

    def moved(path: str) -> str:
        return path if is_url(path) or not path or path.startswith("~") else str(folder / path)

    def moved_if_there(name: str) -> str:
        return moved(name) if os.path.lexists(moved(name)) else name

    if isinstance(kind, Pair):
        key, equals, value = text.partition("=")
        return key + equals + moved_if_there(value)
    if isinstance(kind, Model):
        name, *files = text.split(":")
        return ":".join([name, *map(moved_if_there, files)])
    if isinstance(kind, NameOrPath):
        return moved_if_there(text)
    return moved(text) if isinstance(kind, click.Path) else text

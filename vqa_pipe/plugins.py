"""What other packages add through entry points.

A name is only ever looked up among the installed entry points, and only if nothing built in has it. So a
store or a run cannot have a module imported, and a plugin runs only when it is asked for.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from vqa_pipe.errors import UsageError, VqaPipeError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Group = Literal["regions", "frames", "motion", "heads", "readers"]  # each follows "vqa_pipe."
T = TypeVar("T")

NAME = re.compile(r"[a-z0-9][a-z0-9_-]*")


class PluginError(VqaPipeError):
    """Another package's code failed, or gave something of the wrong kind."""


@dataclass(frozen=True)
class Plugin:
    group: Group
    name: str
    package: str
    entry_point: "EntryPoint"

    def load(self) -> Any:
        with self.blamed():
            if not callable(found := self.entry_point.load()):
                raise TypeError(f"{self.entry_point.value} is neither a function nor a class")
            return found

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the plugin in whatever goes wrong, unless that is a message for the user already."""
        try:
            yield
        except VqaPipeError:
            raise
        except (Exception, SystemExit) as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            raise PluginError(
                f"the plugin {self.name!r} of the package {self.package} failed ({reason}); "
                "--verbose shows where"
            ) from error


class Extensible(dict[str, T]):
    """The built-in entries. Indexing with another name gives what `adopt` makes of that plugin."""

    def __init__(self, group: Group, adopt: Callable[[Plugin], T], built_in: Mapping[str, T]) -> None:
        super().__init__(built_in)
        self._group, self._adopt = group, adopt
        self._adopted: dict[str, T] = {}

    def __missing__(self, name: str) -> T:
        if name not in self._adopted:
            if (plugin := find(self._group, name)) is None:
                raise KeyError(name)
            self._adopted[name] = self._adopt(plugin)
        return self._adopted[name]

    def knows(self, name: str) -> bool:
        return name in self or name in self._adopted or find(self._group, name) is not None

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self, *names(self._group)]))


def installed(group: Group) -> list[Plugin]:
    """Only the packages' metadata is read."""
    from importlib.metadata import entry_points

    points = entry_points(group=f"vqa_pipe.{group}")
    return [Plugin(group, each.name, each.dist.name if each.dist else each.module, each) for each in points]


def names(group: Group) -> list[str]:
    return sorted({plugin.name for plugin in installed(group) if NAME.fullmatch(plugin.name)})


def find(group: Group, name: str) -> Plugin | None:
    found = [plugin for plugin in installed(group) if plugin.name == name] if NAME.fullmatch(name) else []
    if len(found) > 1:
        packages = " and ".join(sorted(plugin.package for plugin in found))
        raise PluginError(f"the packages {packages} each have a plugin named {name!r}; uninstall one")
    return found[0] if found else None


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is neither built in nor a plugin's."""
    known = list(known)
    near = difflib.get_close_matches(name.lower(), known, n=1)
    hint = " (name one at a time)" if "," in name else f" (did you mean {near[0]!r}?)" if near else ""
    return UsageError(
        f"unknown {what} {name!r}{hint}; choose from {', '.join(known)}, or install the plugin that has it"
    )

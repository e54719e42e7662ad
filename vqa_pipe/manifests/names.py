"""Videos by name, where an annotation and a store may disagree on the folders that lead to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

MOST_NAMED = 3


class VideoNames:
    def __init__(self, video_ids: Iterable[str]) -> None:
        self._by_stem = defaultdict(list)
        for video_id in video_ids:
            self._by_stem[_stem(video_id)].append(video_id)

    def __contains__(self, name: str) -> bool:
        return name in self._with_stem_of(name)

    def ending_in(self, name: str) -> list[str]:
        """`ZJL963` finds `ZJL963` and `train/ZJL963`."""
        return [each for each in self._with_stem_of(name) if _ends_in(each, name)]

    def closest(self, name: str) -> list[str]:
        """The name itself or else the ids that end in it, and those that it ends in."""
        if name in self:
            return [name]
        return [each for each in self._with_stem_of(name) if _ends_in(each, name) or _ends_in(name, each)]

    def _with_stem_of(self, name: str) -> Sequence[str]:
        return self._by_stem.get(_stem(name), ())


def could_be(name: str, video_ids: Iterable[str]) -> str:
    """How an error says that a name fits several ids."""
    return f"the video {name!r} could be {' or '.join(map(repr, sorted(video_ids)[:MOST_NAMED]))}"


def first_few(names: Sequence[str]) -> str:
    """For an error: 'a', 'b', 'c' and 7 more."""
    more = f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
    return ", ".join(map(repr, names[:MOST_NAMED])) + more


def _stem(name: str) -> str:
    return name.rpartition("/")[2]


def _ends_in(name: str, end: str) -> bool:
    return f"/{name}".endswith(f"/{end}")

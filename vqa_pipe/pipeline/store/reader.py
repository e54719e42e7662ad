"""A store as a read-only mapping from id to video."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from vqa_pipe.errors import MissingStreamError, UsageError
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.video import Stream, Video, how_to_add
from vqa_pipe.pipeline.store.arrays import Layout, StoredRows, damaged
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.index import Entry, Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, METADATA, Location, find_store
from vqa_pipe.pipeline.store.part import DERIVED_KINDS, read_record

if TYPE_CHECKING:
    import dask.array
    import pandas
    import xarray

EXTRACTED_KINDS = ("regions", "frames", "motion")
KINDS = (*EXTRACTED_KINDS, *DERIVED_KINDS)


class PartReader:
    """Finds entries' rows, and remembers the layouts of the parts that it has opened."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._layouts: dict[str, dict[str, Layout]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PartReader, (self.folder,)  # another process reads the layouts that it needs

    def layouts(self, key: str) -> dict[str, Layout]:
        if key not in self._layouts:
            record = read_record(self.folder, key)
            if record is None:
                raise damaged(self.folder, f"{key}/{METADATA}", "is missing or damaged")
            self._layouts[key] = {name: Layout(**layout) for name, layout in record["arrays"].items()}
        return self._layouts[key]

    def arrays(self, key: str, position: int) -> dict[str, StoredRows]:
        return {
            name: StoredRows(self.folder, f"{key}/{name}", layout, *layout.ranges[position])
            for name, layout in self.layouts(key).items()
        }

    def stream(self, entry: Entry) -> Stream:
        return Stream(entry.part.recipe, self.arrays(entry.part.key, entry.position))


class Store(Mapping[str, Video]):
    """The videos that had rows when the store was opened, in order of id. Failed videos have none."""

    def __init__(self, index: Index, names: Mapping[str, str | None]) -> None:
        self.index = index
        self.reader = PartReader(index.folder)
        self.streams = choose_streams(index, names)  # the stream that is read for each kind
        self._selected: dict[str, None] | None = None

    def __getitem__(self, video_id: str) -> Video:
        entries = self._entries(video_id)
        if not entries:
            error = KeyError(video_id)
            error.add_note(self._why_absent(video_id))
            raise error
        streams = {kind: self.reader.stream(entry) for kind, entry in entries.items()}
        made_from = next(iter(entries.values())).source
        last_seen = self.index.source(video_id) or made_from
        return Video(video_id, made_from.duration, streams, last_seen.path, made_from.clock)

    def __contains__(self, video_id: object) -> bool:
        return isinstance(video_id, str) and bool(self._entries(video_id))

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        counts = [f"{len(self):,} video{'s' * (len(self) != 1)}"]
        counts += [f"{len(self.failures):,} failed"] if self.failures else []
        return f"Store({', '.join([repr(str(self.index.folder)), *counts, *self.streams.values()])})"

    def select(self, video_ids: str | Iterable[str]) -> Self:
        """The same store with only these videos, in this order."""
        chosen = copy.copy(self)
        chosen._selected = dict.fromkeys(self.checked_ids(video_ids))
        chosen._ids, chosen.failures = list(chosen._selected), {}
        return chosen

    def checked_ids(self, video_ids: str | Iterable[str]) -> list[str]:
        """The ids as the store spells them. One that it lacks is an error."""
        given = [video_ids] if isinstance(video_ids, str) else video_ids
        ids = [as_id(str(each)) if isinstance(each, str) else each for each in given]
        for video_id in ids:
            if video_id not in self:
                raise UsageError(self._why_absent(video_id))
        return ids

    def entries_of(self, kind: str) -> dict[str, Entry]:
        """Where each video's rows of a kind are, for those that have any. At least one must."""
        if kind not in KINDS:
            raise UsageError(f"{kind!r} is no kind of stream; the kinds are {', '.join(KINDS)}")
        found = ((each, self.index.current(self.streams.get(kind, ""), each)) for each in self)
        if not (entries := {video_id: entry for video_id, entry in found if entry}):
            among = "" if self._selected is None else " for the chosen videos"
            raise MissingStreamError(f"{self.index.folder} has no {kind}{among}; {how_to_add(kind)}")
        return entries

    def to_dask(self, kind: str = "frames", array: str = "features") -> "dask.array.Array":
        """One array of a stream, lazily: the videos' rows end to end, in the store's order."""
        from vqa_pipe.pipeline.store.lazy import as_dask

        return as_dask(self, kind, array)

    def to_xarray(self, kind: str = "frames") -> "xarray.Dataset":
        """A stream's arrays, lazily, along the dimension `row`. `video_id` says whose each row is."""
        from vqa_pipe.pipeline.store.lazy import as_xarray

        return as_xarray(self, kind)

    def to_pandas(self, table: str = "videos") -> "pandas.DataFrame":
        """The table of videos, detections, events or tubes. Features are not read."""
        from vqa_pipe.pipeline.store.tables import as_pandas

        return as_pandas(self, table)

    @cached_property
    def failures(self) -> dict[str, str]:
        """Why each failed video failed."""
        return {video_id: f"{why.cause}: {why.detail}" for video_id, why in self.index.failures().items()}

    @cached_property
    def _ids(self) -> list[str]:
        return sorted(video_id for video_id in self.index.video_ids() if video_id in self)

    def _entries(self, video_id: str) -> dict[str, Entry]:
        if self._selected is not None and video_id not in self._selected:
            return {}
        found = {kind: self.index.current(stream, video_id) for kind, stream in self.streams.items()}
        return {kind: entry for kind, entry in found.items() if entry}

    def _why_absent(self, video_id: object) -> str:
        if not isinstance(video_id, str):
            return f"a video's id is text, and {video_id!r} is not"
        if video_id in self.failures:
            return f"the video {video_id!r} failed ({self.failures[video_id]})"
        example = next(
            (f"; its ids are like {each!r}" for each in self.index.video_ids() if each in self), ""
        )
        where = self.index.folder if self._selected is None else "this selection"
        return f"{where} has no video {video_id!r}{example}"


def open_store(
    location: Location = DEFAULT_STORE,
    *,
    regions: str | None = None,
    frames: str | None = None,
    motion: str | None = None,
    events: str | None = None,
    tubes: str | None = None,
) -> Store:
    """Open a folder or URL for reading.

    Where it holds several streams of one kind, the keyword arguments name the one to read. The default is
    the stream named after its kind, else the first that was written; for events, the latest `segment`;
    for tubes, the latest `detect --keep`.
    """
    names = {"regions": regions, "frames": frames, "motion": motion, "events": events, "tubes": tubes}
    return Store(Index(find_store(location)), names)


def choose_streams(index: Index, names: Mapping[str, str | None]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for kind in KINDS:
        offered = [stream for stream in index.streams if index.kind(stream) == kind]
        if kind == "events":  # focal weights fit only the regions that they were computed from
            fitting = (None, chosen.get("regions"))
            offered = [stream for stream in offered if index.streams[stream].options["regions"] in fitting]
        if kind == "tubes":
            offered.sort(key=lambda stream: (index.streams[stream].generation, index.streams[stream].name))
            offered.reverse()
        preferred = reversed(index.segmentations) if kind == "events" else [kind]
        name = names.get(kind) or next(
            (stream for stream in [*preferred, *offered] if stream in offered), None
        )
        if name and name not in offered:
            others = f"it has {', '.join(offered)}" if offered else "it has none"
            raise UsageError(f"{index.folder} has no {kind} stream named {name!r}; {others}")
        if name:
            chosen[kind] = name
    return chosen

"""A store as a read-only mapping from id to video."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.video import Stream, Video
from vqa_pipe.pipeline.store.arrays import Layout, StoredRows, damaged
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.index import Entry, Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, METADATA, Location, find_store
from vqa_pipe.pipeline.store.part import DERIVED_KINDS, read_record

EXTRACTED_KINDS = ("regions", "frames", "motion")


class PartReader:
    """Finds entries' rows, and remembers the layouts of the parts that it has opened."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._layouts: dict[str, dict[str, Layout]] = {}

    def arrays(self, key: str, position: int) -> dict[str, StoredRows]:
        if key not in self._layouts:
            record = read_record(self.folder, key)
            if record is None:
                raise damaged(self.folder, f"{key}/{METADATA}", "is missing or damaged")
            self._layouts[key] = {name: Layout(**layout) for name, layout in record["arrays"].items()}
        return {
            name: StoredRows(self.folder, f"{key}/{name}", layout, *layout.ranges[position])
            for name, layout in self._layouts[key].items()
        }

    def stream(self, entry: Entry) -> Stream:
        return Stream(entry.part.recipe, self.arrays(entry.part.key, entry.position))


class Store(Mapping[str, Video]):
    """The videos that had rows when the store was opened, in order of id. Failed videos have none."""

    def __init__(self, index: Index, names: Mapping[str, str | None]) -> None:
        self.index = index
        self._reader = PartReader(index.folder)
        self.streams = choose_streams(index, names)  # the stream that is read for each kind

    def __getitem__(self, video_id: str) -> Video:
        entries = self._entries(video_id)
        if not entries:
            raise KeyError(video_id)
        streams = {kind: self._reader.stream(entry) for kind, entry in entries.items()}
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
        return f"Store({str(self.index.folder)!r}, {len(self)} videos, {', '.join(self.streams.values())})"

    @cached_property
    def failures(self) -> dict[str, str]:
        """Why each failed video failed."""
        return {video_id: f"{why.cause}: {why.detail}" for video_id, why in self.index.failures().items()}

    @cached_property
    def _ids(self) -> list[str]:
        return sorted(video_id for video_id in self.index.video_ids() if video_id in self)

    def _entries(self, video_id: str) -> dict[str, Entry]:
        found = {kind: self.index.current(stream, video_id) for kind, stream in self.streams.items()}
        return {kind: entry for kind, entry in found.items() if entry}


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
    for kind in (*EXTRACTED_KINDS, *DERIVED_KINDS):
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

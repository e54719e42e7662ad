"""Which rows of a store count.

Every part's list of videos is kept twice: in its record, and in a bundle under `index/`. Either copy is
enough, so losing one file never brings superseded rows back. Bundles only save reading every record.
"""

import gzip
import json
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple

from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.nodes import INDEX, METADATA
from vqa_pipe.pipeline.store.part import (
    DERIVED_KINDS,
    NOTES,
    PART_NAME,
    STREAM_NAME,
    Part,
    Source,
    digest,
    read_record,
    unique_name,
)

BUNDLE_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f-]+\.jsonl\.gz")


class Entry(NamedTuple):
    """One video's place in one part."""

    part: Part
    position: int

    @property
    def source(self) -> Source:
        return self.part.source(self.position)

    @property
    def fingerprint(self) -> str:
        return self.part.value("fingerprint", self.position)


class Index:
    """A snapshot of the committed parts. Later parts supersede earlier ones, video by video."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.bundles = list_bundles(folder)
        self.seals: dict[str, str] = {}  # by part key: how its files looked when last known to be whole
        self.uncommitted: list[str] = []  # keys of parts that are being written, or were abandoned
        self.parts = sorted(self._find_parts(), key=lambda part: (part.generation, part.name))
        self.next_generation = 1 + max((part.generation for part in self.parts), default=0)
        self.streams: dict[str, Part] = {}  # each stream's latest part, which speaks for its recipe
        self.segmentations: list[str] = []  # in the order that `segment` chose them

        # Entries are numbered through all parts, which keeps a million of them small.
        self._first_numbers: list[int] = []
        self._latest: dict[str, dict[str, int]] = {}  # by stream, then by video
        self._content: dict[str, int] = {}  # the entry that says what each video's source now holds
        self._failures: dict[str, int] = {}
        number = 0
        for part in self.parts:
            self._first_numbers.append(number)
            self._add(part, zip(part.ids, range(number, number + len(part.ids)), strict=True))
            number += len(part.ids)

    def kind(self, stream: str) -> str:
        return self.streams[stream].recipe["kind"]

    def video_ids(self) -> Iterator[str]:
        """Every video that has, or once had, rows."""
        return iter(self._content)

    def source(self, video_id: str) -> Source | None:
        """Where the video was last seen, and with what content."""
        return self._entry(self._content[video_id]).source if video_id in self._content else None

    def failures(self) -> dict[str, Source]:
        return {video_id: self._entry(number).source for video_id, number in self._failures.items()}

    def latest(self, stream: str, video_id: str) -> Entry | None:
        """The stream's last word on the video, even if its source has changed since."""
        number = self._latest.get(stream, {}).get(video_id)
        return None if number is None else self._entry(number)

    def current(self, stream: str, video_id: str) -> Entry | None:
        """The rows that readers get: of the source as it now is and, if derived, of its present basis."""
        entry = self.latest(stream, video_id)
        content = self._content.get(video_id)
        if entry is None or content is None or entry.fingerprint != self._entry(content).fingerprint:
            return None
        if basis := entry.part.value("basis", entry.position):
            below = self.latest(basis.partition("/")[0], video_id)
            return entry if below and below.part.key == basis else None
        return entry

    def live_entries(self, part: Part) -> Iterator[Entry]:
        """The part's entries that nothing has superseded."""
        for position, video_id in enumerate(part.ids):
            entry = Entry(part, position)
            if part.stream == NOTES:
                numbers = (known[video_id] for known in (self._content, self._failures) if video_id in known)
                if entry in map(self._entry, numbers):
                    yield entry
            elif self.current(part.stream, video_id) == entry:
                yield entry

    def _entry(self, number: int) -> Entry:
        at = bisect_right(self._first_numbers, number) - 1
        return Entry(self.parts[at], number - self._first_numbers[at])

    def _add(self, part: Part, entries: Iterator[tuple[str, int]]) -> None:
        if part.stream == NOTES:
            self._add_notes(part, entries)
        elif self.streams.get(part.stream, part).recipe == part.recipe:  # a stream never mixes recipes
            self.streams[part.stream] = part
            numbered = dict(entries)
            self._latest.setdefault(part.stream, {}).update(numbered)
            if part.recipe["kind"] not in DERIVED_KINDS:
                self._content.update(numbered)
                for video_id in self._failures.keys() & part.ids if self._failures else ():
                    del self._failures[video_id]

    def _add_notes(self, part: Part, entries: Iterator[tuple[str, int]]) -> None:
        if "segmentation" in part.options:
            self.segmentations.append(part.options["segmentation"])
        for position, (video_id, number) in enumerate(entries):
            if part.value("fingerprint", position):
                self._content[video_id] = number
            if part.value("cause", position):
                self._failures[video_id] = number
            else:
                self._failures.pop(video_id, None)

    def _find_parts(self) -> list[Part]:
        parts = {}
        for bundle in self.bundles:
            for part, seal in _read_bundle(self.folder, bundle).items():
                parts[part.key], self.seals[part.key] = part, seal
        for key in part_keys(self.folder):
            if key in parts:
                continue
            if record := read_record(self.folder, key):
                parts[key] = Part(**record["part"])
            else:
                self.uncommitted.append(key)
        return list(parts.values())


def part_keys(folder: Folder) -> Iterator[str]:
    for stream in folder.names():
        if stream not in (INDEX, METADATA) and STREAM_NAME.fullmatch(stream):
            yield from (f"{stream}/{name}" for name in folder.names(stream) if PART_NAME.fullmatch(name))


def list_bundles(folder: Folder) -> list[str]:
    return sorted(name for name in folder.names(INDEX) if BUNDLE_NAME.fullmatch(name))


def write_bundle(folder: Folder, seals: Mapping[Part, str], merging: Sequence[str] = ()) -> None:
    """Jobs that merge the same bundles write the same file. It sorts just after those, so later marks win."""
    name = f"{int(merging[-1][:16], 16) + 1:016x}-{digest(merging)}" if merging else unique_name()
    packer = zlib.compressobj(level=1, wbits=31)  # gzip
    lines = (
        json.dumps({"part": vars(part), "seal": seal}, separators=(",", ":")) for part, seal in seals.items()
    )
    content = b"".join([*(packer.compress(f"{line}\n".encode()) for line in lines), packer.flush()])
    folder.write(f"{INDEX}/{name}.jsonl.gz", content)


def _read_bundle(folder: Folder, name: str) -> dict[Part, str]:
    """Nothing if it is damaged, or if another job has just merged it away: the records then serve."""
    content = BytesIO(folder.read(f"{INDEX}/{name}") or b"")
    try:
        lines: list[dict[str, Any]] = [json.loads(line) for line in gzip.GzipFile(fileobj=content)]
        seals = {Part(**line["part"]): line["seal"] for line in lines}
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
        return {}
    # Keys become paths that `gc` deletes, so only names that a writer could have made are believed.
    named_well = all(STREAM_NAME.fullmatch(part.stream) and PART_NAME.fullmatch(part.name) for part in seals)
    return seals if named_well else {}

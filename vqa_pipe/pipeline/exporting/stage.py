"""`export`: write a store's streams in another tool's format."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from vqa_pipe.errors import MissingStreamError, UsageError
from vqa_pipe.extras import require
from vqa_pipe.manifests.locations import is_url, redact, suffix
from vqa_pipe.manifests.video import how_to_add
from vqa_pipe.pipeline.exporting.contract import FORMATS, FRAME_SIZE, Job
from vqa_pipe.pipeline.exporting.destination import check_destination, publishing, write_contents
from vqa_pipe.pipeline.running.backlog import Progress
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import Store, open_store


@dataclass(frozen=True, repr=False)
class Export:
    path: Path
    format: str
    videos: dict[str, int]  # how many were written, for each kind
    lacking: dict[str, list[str]]  # by kind: the videos that have none of it
    renamed: dict[str, str]  # each id that the format cannot hold, and the name in its place

    def __repr__(self) -> str:
        written = ", ".join(f"{kind} of {count:,} videos" for kind, count in self.videos.items())
        return f"Export({str(self.path)!r}, {self.format}, {written})"


def export(
    out: Location,
    store: Store | Location = DEFAULT_STORE,
    *,
    format: str | None = None,
    kinds: str | Sequence[str] = (),
    video_ids: Iterable[str] | None = None,
    frame_size: tuple[int, int] | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Export:
    """Write the file or folder `out`, in the format that its suffix implies, unless one is named.

    `kinds` defaults to all that the format can hold, or the first of them if it holds one at a time. To
    choose among streams of one kind, pass a store from `open_store`.
    """
    format = _choose_format(os.fspath(out), format)
    chosen, path = FORMATS[format], Path(out).expanduser().resolve()
    if frame_size is not None and (format != "tsv" or len(frame_size) != 2 or min(frame_size) < 1):
        raise UsageError("--frame-size takes a width and a height above 0, and goes with the tsv format")
    if chosen.library:
        require(chosen.library, f"writing {out}")
    store = store if isinstance(store, Store) else open_store(store)
    if path.is_relative_to(Path(store.index.folder.location).resolve()):
        raise UsageError(f"{out} is inside the store; choose a place outside it")
    is_folder = not chosen.suffixes
    check_destination(path, is_folder, overwrite)
    store = store if video_ids is None else store.select(video_ids)
    holders = _holders(store, format, [kinds] if isinstance(kinds, str) else kinds)
    ids = [video_id for video_id in store if any(video_id in each for each in holders.values())]
    began = time.perf_counter()

    def on_written(count: int) -> None:
        if on_progress:
            on_progress(Progress(count, len(ids), 0, count / len(ids), time.perf_counter() - began))

    recipes = {kind: store.index.streams[store.streams[kind]].recipe for kind in holders}
    job = Job(store.select(ids), recipes, frame_size or FRAME_SIZE, on_written)
    with publishing(path, is_folder, overwrite) as scratch:
        names = resolve_name(chosen.writer)(job, scratch) or {}
        if is_folder:
            write_contents(scratch, {"format": format, "recipes": recipes, "names": names})
    lacking = {
        kind: [video_id for video_id in store if video_id not in each] for kind, each in holders.items()
    }
    return Export(
        path,
        format,
        videos={kind: len(each) for kind, each in holders.items()},
        lacking={kind: each for kind, each in lacking.items() if each},
        renamed={video_id: name for video_id, name in names.items() if name != video_id},
    )


def _choose_format(out: str, format: str | None) -> str:
    if is_url(out):
        raise UsageError(f"an export goes to a local disk, not to {redact(out)}; copy it there afterwards")
    if format is not None and format not in FORMATS:
        raise UsageError(f"unknown format {format!r}; the formats are {', '.join(FORMATS)}")
    ending = suffix(out)
    if ending[1:] in FORMATS and not FORMATS[ending[1:]].suffixes:
        raise UsageError(
            f"{ending[1:]} is a folder with files for each video: name one, with --format {ending[1:]}"
        )
    implied = next((name for name, each in FORMATS.items() if ending in each.suffixes), None)
    if format and implied and format != implied:
        raise UsageError(f"{out} is named like {implied}, but --format is {format}; change one of them")
    if chosen := format or implied:
        return chosen
    endings = ", ".join(each.suffixes[0] for each in FORMATS.values() if each.suffixes)
    raise UsageError(f"end {out!r} in one of {endings}; or, for a folder, add --format npy or --format vtt")


def _holders(store: Store, format: str, asked: Sequence[str]) -> dict[str, set[str]]:
    """The videos that have each kind that is to be written."""
    possible, one_kind = FORMATS[format].kinds, FORMATS[format].one_kind
    for kind in asked:
        if kind not in possible:
            others = [name for name, each in FORMATS.items() if kind in each.kinds]
            advice = f"; for {kind}, use {' or '.join(others)}" if others else ""
            raise UsageError(f"{format} holds {' or '.join(possible)}, not {kind!r}{advice}")
    if one_kind and len(set(asked)) > 1:
        raise UsageError(f"a {format} file holds one kind; export each to a file of its own")
    kinds = asked or [
        kind
        for kind in possible
        if any(store.index.current(store.streams.get(kind, ""), video_id) for video_id in store)
    ]
    if not kinds:
        raise MissingStreamError(
            f"{format} holds {' or '.join(possible)}, and the videos of {store.index.folder} have none; "
            f"{how_to_add(possible[0])}, or choose another format"
        )
    return {kind: set(store.entries_of(kind)) for kind in kinds[: 1 if one_kind else None]}

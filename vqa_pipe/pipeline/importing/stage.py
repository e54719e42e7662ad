"""`import`: open someone else's features, plan against the store, and write what it lacks."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.locations import absolute, as_id, is_url, redact
from vqa_pipe.pipeline.extraction.options import MAX_FPS
from vqa_pipe.pipeline.extraction.plan import check_recipes
from vqa_pipe.pipeline.importing import envqa, npz, tsv
from vqa_pipe.pipeline.importing.contract import Collection, Request, read_names
from vqa_pipe.pipeline.importing.events import events_target, write_events
from vqa_pipe.pipeline.importing.pictures import files_in
from vqa_pipe.pipeline.importing.plan import make_plan
from vqa_pipe.pipeline.importing.task import RegionsTask
from vqa_pipe.pipeline.running.backlog import Backlog, Progress
from vqa_pipe.pipeline.running.local import run_locally
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import find_damage
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, INDEX, Location, find_store
from vqa_pipe.pipeline.store.part import DERIVED_KINDS, NOTES, STREAM_NAME, Source, Target
from vqa_pipe.pipeline.store.writer import write_notes

# Each has FILE_NAME, a pattern, and `open_features`, a context manager from a `Request` to a `Collection`.
READERS = {"envqa": envqa, "tsv": tsv, "npz": npz}


@dataclass(frozen=True)
class Imported:
    stream: str
    events: str | None  # the segmentation that came with the features
    done: int
    already_done: int
    failed: dict[str, str]
    remarks: dict[str, int]  # videos that were left out or patched, by why


def import_features(
    source: Location,
    store: Location = DEFAULT_STORE,
    *,
    format: str | None = None,
    class_names: Location | None = None,
    attribute_names: Location | None = None,
    image_fps: float | None = None,
    frame_size: tuple[int, int] | None = None,
    model: str | None = None,
    regions_as: str = "regions",
    id_prefix: str = "",
    replace: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Imported:
    """Store what `store` lacks of the features in a local file or folder. A bad video fails alone."""
    _check_options(regions_as, image_fps, frame_size)
    path = _local_path(source)
    format = format or _recognise(path)
    if format not in READERS:
        raise UsageError(f"unknown format {format!r}; the formats are {', '.join(READERS)}")
    classes, attributes = (
        None if file is None else read_names(file) for file in (class_names, attribute_names)
    )
    folder = find_store(store, may_be_new=True)
    with READERS[format].open_features(Request(path, classes, attributes, image_fps, frame_size)) as features:
        index = Index(folder)
        recipe = {
            "kind": "regions",
            "model": model or f"imported:{format}",
            "imported": format,
            "fps": features.fps and float(features.fps),
            "width": features.width,
            "labels": list(features.labels),
            **features.recipe,
        }
        check_recipes(index, {regions_as: recipe})
        target = Target(regions_as, index.next_generation, recipe, {"model": recipe["model"]})
        return _write(index, target, _prefixed(features, id_prefix), replace, on_progress)


def _write(
    index: Index,
    target: Target,
    features: Collection,
    may_replace: bool,
    on_progress: Callable[[Progress], None] | None,
) -> Imported:
    folder = index.folder
    events = features.events and events_target(target, features.events)
    streams = [target.stream, events.stream] if events else [target.stream]
    findings = find_damage(index, read_all=False, streams=streams)
    plan = make_plan(index, target.stream, features, findings.damaged_ids(target.stream), may_replace)
    upkeep.prepare(index, findings, streams)

    tally = Tally()
    if plan.wanted:
        backlog = Backlog(plan.wanted, on_progress)
        run_locally(RegionsTask(folder, target), backlog, lanes=1)
        tally = backlog.tally
    # A later generation, so that an id with other streams goes on naming its video, and not these files.
    write_notes(folder, target.generation + 1, [*_failures(index, tally), *plan.joined])
    if events and features.events:
        sound = [video_id for video_id in features.events.cuts if video_id not in tally.failed]
        tally.failed |= write_events(Index(folder), events, features.events, sound, findings).failed
    upkeep.finish(Index(folder), findings)
    return Imported(
        target.stream,
        events.stream if events else None,
        tally.done,
        plan.already_done,
        tally.failed,
        features.remarks,
    )


def _failures(index: Index, tally: Tally) -> Iterator[Source]:
    """For `status`, where a failed video is one without rows."""
    for video_id, why in tally.failed.items():
        if index.source(video_id) is None:
            cause, _, detail = why.partition(": ")
            yield Source(video_id, cause=cause, detail=detail)


def _check_options(stream: str, image_fps: float | None, frame_size: tuple[int, int] | None) -> None:
    if (
        not STREAM_NAME.fullmatch(stream)
        or stream in (INDEX, NOTES, "frames", "motion")
        or stream.startswith(DERIVED_KINDS)
    ):
        raise UsageError(
            f"--regions-as needs a new name of lower-case letters, digits, - and _, not {stream!r}"
        )
    if image_fps is not None and not 0 < image_fps <= MAX_FPS:
        raise UsageError(f"--image-fps must be above 0 and at most {MAX_FPS}, not {image_fps}")
    if frame_size is not None and min(frame_size) < 1:
        raise UsageError(f"--frame-size needs a width and a height in pixels, not {frame_size}")


def _local_path(source: Location) -> Path:
    location = absolute(os.fspath(source))
    if is_url(location):
        raise UsageError(f"`import` reads local files only; download {redact(location)} first")
    if not Path(location).exists():
        raise UsageError(f"{location} does not exist")
    return Path(location)


def _recognise(source: Path) -> str:
    found = [
        name
        for name, reader in READERS.items()
        if any(reader.FILE_NAME.fullmatch(file.name) for file in files_in(source, reader.FILE_NAME))
    ]
    if len(found) != 1:
        holds = (
            f"both {' and '.join(found)} files" if found else f"no {envqa.FEATURES_FILE}, .tsv or .npz file"
        )
        raise UsageError(f"found {holds} at {source}; choose with --format {'|'.join(found or READERS)}")
    return found[0]


def _prefixed(features: Collection, prefix: str) -> Collection:
    videos = [video._replace(video_id=as_id(prefix + video.video_id)) for video in features.videos]
    events = features.events
    if events:
        events = events._replace(cuts={as_id(prefix + name): rows for name, rows in events.cuts.items()})
    return replace(features, videos=videos, events=events)

"""`segment`: give every stored video focal weights, pooled vectors and events, unless it has them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extras import require
from vqa_pipe.pipeline.keywords import check_keywords
from vqa_pipe.pipeline.running.backlog import Backlog, Progress
from vqa_pipe.pipeline.running.local import run_locally
from vqa_pipe.pipeline.running.shards import shard_filter
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.segmentation.settings import METHODS, REVISION, SegmentOptions, SegmentSettings
from vqa_pipe.pipeline.segmentation.task import SegmentTask, StoredVideo
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import Findings, find_damage
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location, find_store
from vqa_pipe.pipeline.store.part import Source, Target, digest
from vqa_pipe.pipeline.store.reader import EXTRACTED_KINDS, choose_streams
from vqa_pipe.pipeline.store.writer import write_notes


@dataclass(frozen=True)
class Segmentation:
    stream: str  # its name, for `open_store(events=...)`
    method: str
    done: int
    already_done: int
    failed: dict[str, str]


def segment(
    store: Location = DEFAULT_STORE,
    *,
    regions: str | None = None,
    frames: str | None = None,
    scheduler: str | None = None,
    shard: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    **settings: Unpack[SegmentOptions],
) -> Segmentation:
    """Segment the store with `settings` (see `SegmentSettings`), and make that its default segmentation.

    `regions` and `frames` name the streams to read, where the store has several.
    """
    check_keywords("segment", settings, SegmentOptions)
    if scheduler:
        require("distributed", "--scheduler")
    is_ours = shard_filter(shard)
    index = Index(find_store(store))
    chosen = choose_streams(index, {"regions": regions, "frames": frames})
    task = _make_task(index, SegmentSettings(**settings), chosen)
    stream = task.target.stream
    findings = find_damage(index, read_all=False, streams=[stream])
    damaged = findings.damaged_ids(stream)

    ids = [
        video_id
        for video_id in index.video_ids()
        if is_ours(video_id)
        and any(index.current(chosen[k], video_id) for k in EXTRACTED_KINDS if k in chosen)
    ]
    due = [video_id for video_id in ids if video_id in damaged or not index.current(stream, video_id)]
    upkeep.prepare(index, findings, [stream])
    tally = _run(index, task, due, scheduler, on_progress)
    if index.segmentations[-1:] != [stream]:
        write_notes(index.folder, task.target.generation, [], segmentation=stream)
    upkeep.finish(Index(index.folder), findings)
    return Segmentation(stream, str(task.settings.method), tally.done, len(ids) - len(due), tally.failed)


def repair_events(before: Index, findings: Findings) -> None:
    """After `extract`: redo the events that were damaged, or were cut from rows that it has just repaired."""
    index = Index(before.folder)
    hurt = {video_id for damage in findings.damage for video_id in damage.video_ids}
    for stream, part in before.streams.items():
        if before.kind(stream) == "events" and _can_redo(part.recipe):
            damaged = findings.damaged_ids(stream)
            had = (video_id for video_id in sorted(hurt) if before.current(stream, video_id))
            due = [video_id for video_id in had if video_id in damaged or not index.current(stream, video_id)]
            segment_again(index, part.recipe, part.options, due)


def segment_again(
    index: Index, recipe: Mapping[str, Any], inputs: Mapping[str, str | None], video_ids: list[str]
) -> None:
    """Cut these videos exactly as a stored segmentation was cut, without making it the default."""
    streams = {kind: name for kind, name in inputs.items() if name}
    _run(index, _make_task(index, settings_of(recipe), streams), video_ids)


def _can_redo(recipe: Mapping[str, Any]) -> bool:
    """Not if the events were imported, or were cut by another release."""
    return recipe.get("method") in METHODS and recipe.get("revision", REVISION) == REVISION


def settings_of(recipe: Mapping[str, Any]) -> SegmentSettings:
    return SegmentSettings(
        **{name: recipe[name] for name in SegmentSettings.__annotations__ if name in recipe}
    )


def _make_task(index: Index, settings: SegmentSettings, chosen: Mapping[str, str]) -> SegmentTask:
    present = [kind for kind in EXTRACTED_KINDS if kind in chosen]
    if not present:
        raise VqaPipeError(f"{index.folder} has no features yet; run `vqa-pipe extract`")
    usable = [
        name for name, method in METHODS.items() if not method.needs or set(method.needs) & set(present)
    ]
    settings = replace(settings, method=settings.method or usable[0])
    method = METHODS[str(settings.method)]
    if settings.method not in usable:
        raise UsageError(
            f"--method {settings.method} needs {' or '.join(method.needs)}, which {index.folder} lacks; "
            f"extract them, or use --method {usable[0]}"
        )
    # Regions are always read, for the focal weights. Failing all else, any stream gives the times.
    kinds = [kind for kind in present if kind == "regions" or kind in method.needs] or present[:1]
    recipes = {kind: index.streams[chosen[kind]].recipe for kind in kinds}
    unread = {name for other in METHODS.values() for name in other.settings} - set(method.settings)
    recipe = {
        "kind": "events",
        **{name: _plain(name, value) for name, value in asdict(settings).items() if name not in unread},
        "inputs": {kind: digest(recipe) for kind, recipe in recipes.items()},
    }
    inputs = {"regions": None} | {kind: chosen[kind] for kind in kinds}
    target = Target(f"events-{digest([recipe, inputs])[:8]}", index.next_generation, recipe, inputs)
    return SegmentTask(index.folder, target, settings, recipes)


def _plain(name: str, value: Any) -> Any:
    """So that window=2 and window=2.0 are one recipe."""
    return float(value) if SegmentSettings.__annotations__[name] is float else value


def _run(
    index: Index,
    task: SegmentTask,
    video_ids: Iterable[str],
    scheduler: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Tally:
    jobs, tally = [], Tally()
    for video_id in video_ids:
        found = {kind: index.current(task.target.options[kind], video_id) for kind in task.recipes}
        entries = {kind: entry for kind, entry in found.items() if entry}
        if lacking := found.keys() - entries.keys():
            tally.failed[video_id] = (
                f"it has no {' or '.join(lacking)} yet; run `vqa-pipe extract` on it again"
            )
            continue
        first = next(iter(entries.values())).source
        basis = entries["regions"].part.key if "regions" in entries else ""
        source = Source(video_id, first.fingerprint, duration=first.duration, basis=basis)
        jobs.append(
            StoredVideo(source, {kind: (each.part.key, each.position) for kind, each in entries.items()})
        )
    if jobs:
        backlog = Backlog(jobs, on_progress)
        if scheduler:
            from vqa_pipe.pipeline.running.cluster import run_on_cluster

            run_on_cluster(task, backlog, scheduler, lanes_for=lambda _: 2)
        else:
            run_locally(task, backlog, lanes=2)  # the work holds the GIL, except while it waits for storage
        tally.add(backlog.tally)
    return tally

"""`extract`: find the videos, plan against the store, run what is needed, and tidy up."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any, Unpack

from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.hardware import available_cores
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.sources import find_clips
from vqa_pipe.pipeline.extraction.execution import Execution, ExecutionOptions
from vqa_pipe.pipeline.extraction.options import StreamOptions, choose_streams, to_options
from vqa_pipe.pipeline.extraction.pilot import Projection, project
from vqa_pipe.pipeline.extraction.plan import Plan, Planner, Recording, check_recipes
from vqa_pipe.pipeline.extraction.task import ExtractTask
from vqa_pipe.pipeline.extraction.workshop import Setup, Workshop, default_lanes
from vqa_pipe.pipeline.keywords import check_keywords
from vqa_pipe.pipeline.running.backlog import Backlog
from vqa_pipe.pipeline.running.local import run_locally
from vqa_pipe.pipeline.running.shards import shard_filter
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import find_damage
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location, find_store
from vqa_pipe.pipeline.store.part import Target
from vqa_pipe.pipeline.store.writer import write_notes

log = logging.getLogger(__name__)


class ExtractOptions(StreamOptions, ExecutionOptions):
    """The options of `vqa-pipe extract`, with underscores."""


@dataclass(repr=False)
class Extraction:
    """What `extract` did or, after a dry run or a pilot, would do."""

    planned: dict[str, int]  # videos to compute, by why: new, changed, damaged...
    already_done: int
    skipped: dict[str, int] = field(default_factory=dict)  # files that are not videos, by kind
    tally: Tally = field(default_factory=Tally)
    projection: Projection | None = None

    @property
    def done(self) -> int:
        return self.tally.done

    @property
    def failed(self) -> dict[str, str]:
        return self.tally.failed

    def __repr__(self) -> str:
        counts = f"{self.done:,} done, {self.already_done:,} already done, {len(self.failed):,} failed"
        return f"<Extraction: {sum(self.planned.values()):,} planned, {counts}>"


def extract(
    sources: Location | Sequence[Location],
    store: Location = DEFAULT_STORE,
    *,
    images: bool = False,
    image_fps: float | None = None,
    id_prefix: str = "",
    **options: Unpack[ExtractOptions],
) -> Extraction:
    """Extract what `store` lacks of `sources`. A video that fails is recorded, and the rest finish."""
    check_keywords("extract", options, ExtractOptions)
    given: dict[str, Any] = dict(options)
    execution = Execution(**{name: given.pop(name) for name in Execution.__annotations__ if name in given})
    choices = choose_streams(**given)
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    corpus = find_clips(sources, images=images, image_fps=image_fps, id_prefix=id_prefix)
    return replace(extract_clips(corpus.clips, store, choices, execution), skipped=corpus.skipped)


def extract_clips(
    clips: Sequence[Clip], store: Location, choices: Mapping[str, Choice], execution: Execution
) -> Extraction:
    is_ours = shard_filter(execution.shard)
    if not execution.scheduler:
        Runtime(execution.device, execution.precision)  # an absent device is refused before anything else
    folder = find_store(store, may_be_new=True)
    recipes = {stream: resolve(choice).recipe for stream, choice in choices.items()}
    index = Index(folder)
    check_recipes(index, recipes)
    findings = find_damage(index, read_all=False)
    generation, plan = index.next_generation, Plan()
    try:
        Planner(index, list(choices), findings, execution.replace).fill(plan, clips, is_ours)
    except KeyboardInterrupt:
        if index.parts and not (execution.dry_run or execution.pilot):
            write_notes(folder, generation, plan.notes)  # the hashing of a moved corpus is work too
        raise

    targets = {name: Target(name, generation, recipes[name], to_options(choices[name])) for name in choices}
    setup = Setup(tuple(choices.items()), execution.device, execution.precision, execution.timeout)
    task = ExtractTask(folder, generation, targets, setup)
    result = Extraction(dict(plan.reasons), plan.already_done, tally=_unreadable(plan))
    if execution.pilot and plan.recordings and not execution.dry_run:
        result.projection = project(
            task, plan.recordings, execution.pilot, partial(_run, execution=execution)
        )
    if execution.dry_run or execution.pilot:
        return result

    upkeep.prepare(index, findings, choices)
    write_notes(folder, generation, plan.notes)
    if plan.recordings:
        result.tally.add(_run(task, plan.recordings, execution)[0])
    if findings.damage:
        from vqa_pipe.pipeline.segmentation.stage import repair_events

        repair_events(index, findings)
    if plan.recordings or plan.notes or findings.seals:
        index = Index(folder)
        _confirm_stored(index, recipes, plan, result.tally)
    upkeep.finish(index, findings)
    return result


def _confirm_stored(index: Index, recipes: Mapping[str, dict[str, Any]], plan: Plan, tally: Tally) -> None:
    """Success is what a reader now finds, not what the tasks reported."""
    check_recipes(index, recipes)
    for clip, streams, _ in (wanted for recording in plan.recordings for wanted in recording.wanted):
        if clip.video_id not in tally.failed and not all(
            index.latest(name, clip.video_id) for name in streams
        ):
            tally.done -= 1
            tally.failed[clip.video_id] = f"lost: a worker wrote it, but to another store than {index.folder}"


def _unreadable(plan: Plan) -> Tally:
    return Tally(failed={note.video_id: f"{note.cause}: {note.detail}" for note in plan.notes if note.cause})


def _run(task: ExtractTask, recordings: list[Recording], execution: Execution) -> tuple[Tally, float]:
    """What was done, and the seconds that it took once the models were loaded."""
    if execution.scheduler:
        from vqa_pipe.pipeline.running.cluster import run_on_cluster

        backlog = Backlog(recordings, execution.on_progress)
        run_on_cluster(
            task, backlog, execution.scheduler, lambda cores: execution.workers or default_lanes(cores)
        )
        return backlog.tally, backlog.seconds

    lanes = min(execution.workers or default_lanes(available_cores()), len(recordings))
    with closing(Workshop(task.setup, lanes=lanes)) as workshop:
        workshop.start_decoders(lanes)  # they start up while the models load
        log.info("Running on %s", workshop.runtime.description)
        imports = workshop.pool.submit(list, map(import_module, ("dask.threaded", "zarr")))  # and so do these
        for stream in {stream for job in recordings for each in job.wanted for stream in each.streams}:
            workshop.load(task.targets[stream])
        imports.result()
        backlog = Backlog(recordings, execution.on_progress)
        run_locally(replace(task, workshop=workshop), backlog, lanes)
    backlog.tally.busy_seconds["decoding"] /= min(lanes * workshop.decoder_threads, available_cores())
    backlog.tally.busy_seconds["writing"] /= lanes
    return backlog.tally, backlog.seconds

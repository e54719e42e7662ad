"""Events that came with the features, stored as `segment` stores its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vqa_pipe.pipeline.importing.contract import GivenEvents
from vqa_pipe.pipeline.running.backlog import Backlog
from vqa_pipe.pipeline.running.local import run_locally
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.segmentation.scene import Scene
from vqa_pipe.pipeline.segmentation.settings import SegmentSettings
from vqa_pipe.pipeline.segmentation.task import SegmentTask, StoredVideo
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.part import Source, Target, digest
from vqa_pipe.pipeline.store.writer import write_notes


@dataclass(frozen=True)
class _GivenCutsTask(SegmentTask):
    cuts: Mapping[str, list[int]]

    def find_cuts(self, scene: Scene) -> np.ndarray:
        return scene.video.regions.times[self.cuts[scene.video.video_id]]


def events_target(regions: Target, events: GivenEvents) -> Target:
    """Other cuts are another segmentation. It has no `method`, as `segment` cannot make it."""
    recipe = {
        "kind": "events",
        "model": f"imported:{regions.recipe['imported']}",
        "cuts": digest(events.cuts),
        **events.focus,
        "inputs": {"regions": digest(regions.recipe)},
    }
    inputs = {"regions": regions.stream}
    return Target(f"events-{digest([recipe, inputs])[:8]}", regions.generation, recipe, inputs)


def write_events(
    index: Index, target: Target, events: GivenEvents, video_ids: Iterable[str], findings: Findings
) -> Tally:
    """Give the videos their events, unless they have them, and make those the store's default."""
    regions, damaged = target.options["regions"], findings.damaged_ids(target.stream)
    jobs = []
    for video_id in video_ids:
        entry = index.current(regions, video_id)
        if entry and (video_id in damaged or not index.current(target.stream, video_id)):
            source = Source(video_id, entry.fingerprint, duration=entry.source.duration, basis=entry.part.key)
            jobs.append(StoredVideo(source, {"regions": (entry.part.key, entry.position)}))
    tally = Tally()
    if jobs:
        recipes = {"regions": index.streams[regions].recipe}
        task = _GivenCutsTask(index.folder, target, SegmentSettings(**events.focus), recipes, events.cuts)
        backlog = Backlog(jobs, None)
        run_locally(task, backlog, lanes=2)
        tally = backlog.tally
    if index.segmentations[-1:] != [target.stream]:
        write_notes(index.folder, target.generation, [], segmentation=target.stream)
    return tally

"""The body of an import task: read some videos' regions, and commit one part."""

from dataclasses import dataclass

import numpy as np

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.extraction.conveyor import STORED_AS
from vqa_pipe.pipeline.importing.contract import Detections, Incoming, bad_features
from vqa_pipe.pipeline.importing.plan import Wanted
from vqa_pipe.pipeline.running.task import Tally, Turn
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.part import Target
from vqa_pipe.pipeline.store.writer import PartWriter

_STORED_AS = {**STORED_AS, "attributes": STORED_AS["labels"], "attribute_scores": STORED_AS["scores"]}


@dataclass(frozen=True)
class RegionsTask:
    folder: Folder
    target: Target

    def __call__(self, jobs: list[Wanted], turn: Turn) -> Tally:
        tally = Tally()
        with PartWriter(self.folder, self.target) as writer:
            for video, source in turn.share_of(jobs, lambda: writer.bytes_appended):
                try:
                    _write_regions(video, writer)
                except VideoError as error:
                    tally.failed[video.video_id] = str(error)
                else:
                    writer.keep(video.video_id, source)
                    tally.done += 1
            writer.commit()
        return tally

    def give_up(self, job: Wanted) -> Tally:
        return Tally(failed={job.source.video_id: "it kills the worker that takes it"})


def _write_regions(video: Incoming, writer: PartWriter) -> None:
    counts = []
    for detections in video.read():
        writer.append(video.video_id, _storable(detections, video.path))
        counts.append(len(detections["boxes"]))
    times = np.array(video.times, np.float64)
    ends = np.cumsum(counts, dtype=np.int64)
    writer.append(video.video_id, {"times": times, "source_times": times, "ends": ends})


def _storable(detections: Detections, where: str) -> Detections:
    with np.errstate(over="ignore"):
        stored = {name: values.astype(_STORED_AS[name]) for name, values in detections.items()}
    for name, values in stored.items():
        if not np.isfinite(values).all():
            raise bad_features(where, f"its {name} are not finite in {values.dtype}")
    stored["boxes"] = stored["boxes"].clip(0, 1)
    best_first = np.argsort(-stored["scores"], kind="stable")
    return {name: values[best_first] for name, values in stored.items()}

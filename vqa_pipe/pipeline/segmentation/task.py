"""The body of a segmentation task: read some videos' stored features, and commit one part of events."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from vqa_pipe.errors import DamagedStoreError
from vqa_pipe.manifests.video import Stream, Video
from vqa_pipe.pipeline.running.task import Tally, Turn
from vqa_pipe.pipeline.segmentation.scene import Scene
from vqa_pipe.pipeline.segmentation.settings import METHODS, SegmentSettings
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.part import Source, Target
from vqa_pipe.pipeline.store.reader import PartReader
from vqa_pipe.pipeline.store.writer import PartWriter


class StoredVideo(NamedTuple):
    """Where a video's rows are, so that a worker needs no index."""

    source: Source
    places: dict[str, tuple[str, int]]  # by kind: a part's key, and the position in it

    @property
    def video_ids(self) -> list[str]:
        return [self.source.video_id]

    @property
    def size(self) -> float:
        return self.source.duration


@dataclass(frozen=True)
class SegmentTask:
    folder: Folder
    target: Target
    settings: SegmentSettings
    recipes: Mapping[str, dict[str, Any]]  # of the inputs, by kind

    def __call__(self, jobs: list[StoredVideo], turn: Turn) -> Tally:
        reader, tally = PartReader(self.folder), Tally()
        with PartWriter(self.folder, self.target) as writer:
            for source, places in turn.share_of(jobs, lambda: writer.bytes_appended):
                try:
                    streams = {
                        kind: Stream(self.recipes[kind], reader.arrays(*at)) for kind, at in places.items()
                    }
                    self._segment(Video(source.video_id, source.duration, streams), writer)
                except DamagedStoreError as error:
                    tally.failed[source.video_id] = str(error)
                else:
                    writer.keep(source.video_id, source)
                    tally.done += 1
            writer.commit()
        return tally

    def give_up(self, job: StoredVideo) -> Tally:
        return Tally(failed={job.source.video_id: "it kills the worker that takes it"})

    def find_cuts(self, scene: Scene) -> np.ndarray:
        return resolve_name(METHODS[str(self.settings.method)].function)(scene)

    def _segment(self, video: Video, writer: PartWriter) -> None:
        scene = Scene(video, self.settings)
        edges = np.concatenate([[0], self.find_cuts(scene), [video.duration]])
        spans = np.column_stack([edges[:-1], edges[1:]])
        writer.append(video.video_id, {"spans": spans})
        if "regions" in video.streams:
            writer.append(video.video_id, {"objects": scene.objects(spans), "weights": scene.weights})
            for block in scene.pooled():
                writer.append(video.video_id, {"pooled": block.astype(np.float16)})

"""Detected tubes as a stream of the store."""

from collections.abc import Iterable, Iterator

import numpy as np

from vqa_pipe.heads.run import RunRecord
from vqa_pipe.manifests.tube import Boxes, Tube
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import find_damage
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.part import Source, Target, digest
from vqa_pipe.pipeline.store.reader import Store
from vqa_pipe.pipeline.store.writer import PartWriter


class Keeper:
    """Writes one part. However its block ends, the videos that were finished by then are committed."""

    def __init__(self, store: Store, record: RunRecord, weights_sha256: str, min_score: float) -> None:
        self._index, self._motion = store.index, store.streams["motion"]
        self._labels = list(record.vocabulary.answers)
        recipe = {
            "kind": "tubes",
            "weights_sha256": weights_sha256,
            "settings": digest(record.settings.head_settings),
            "min_score": float(min_score),
            "labels": self._labels,
            "inputs": {"motion": digest(record.features["motion"]["recipe"])},
        }
        stream = f"tubes-{digest(recipe)[:8]}"
        self._findings = find_damage(self._index, read_all=False, streams=[stream])
        upkeep.prepare(self._index, self._findings, [stream])
        self._writer = PartWriter(self._index.folder, Target(stream, self._index.next_generation, recipe))

    def __enter__(self) -> "Keeper":
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            self._writer.commit()
        upkeep.finish(Index(self._index.folder), self._findings)

    def passing(self, video_id: str, tubes: Iterable[Tube]) -> Iterator[Tube]:
        """The same tubes, each written on its way."""
        self._append(video_id, Boxes.of([]), 0)  # a video with no action has its empty rows
        for number, tube in enumerate(tubes):
            self._append(video_id, Boxes.of([tube]), number)
            yield tube
        entry = self._index.current(self._motion, video_id)
        assert entry is not None
        source = Source(video_id, entry.fingerprint, duration=entry.source.duration, basis=entry.part.key)
        self._writer.keep(video_id, source)

    def _append(self, video_id: str, rows: Boxes, number: int) -> None:
        arrays = {
            "tubes": np.full(len(rows.times), number, np.int32),
            "labels": np.array([self._labels.index(label) for label in rows.labels], np.int32),
            "times": rows.times,
            "boxes": rows.boxes.astype(np.float32),
            "scores": rows.scores.astype(np.float32),
        }
        self._writer.append(video_id, arrays)

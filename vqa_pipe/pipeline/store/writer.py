"""Writing a part. Nobody else writes to it, and nobody reads it before it is committed."""

import json
import zlib
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from vqa_pipe import __version__
from vqa_pipe.errors import VqaPipeError
from vqa_pipe.pipeline.store.arrays import ArrayWriter
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.index import write_bundle
from vqa_pipe.pipeline.store.nodes import METADATA, encode_node, read_node
from vqa_pipe.pipeline.store.part import (
    NOTES,
    Part,
    Source,
    Target,
    seal_of,
    to_columns,
    unique_name,
    write_record,
)


class PartWriter:
    """Append each video's rows together, `keep` the videos that turned out whole, and `commit`.

    Leaving the `with` block without a commit removes what was written.
    """

    def __init__(self, folder: Folder, target: Target, made_with: Mapping[str, Any] | None = None) -> None:
        self.folder = folder
        self.target = target
        self.bytes_appended = 0
        self._made_with = {"vqa-pipe": __version__, **(made_with or {})}
        self._name = unique_name()
        self._key = f"{target.stream}/{self._name}"
        self._arrays: dict[str, ArrayWriter] = {}
        self._ranges: dict[Hashable, dict[str, list[int]]] = {}  # by video, then by array
        self._kept: dict[Hashable, Source] = {}
        self._checksums: dict[str, int] = {}
        self._size = 0
        self._committed = False

    def __enter__(self) -> "PartWriter":
        return self

    def __exit__(self, *_: object) -> None:
        if self._checksums and not self._committed:
            self.folder.remove(self._key)

    def append(self, video: Hashable, arrays: Mapping[str, np.ndarray]) -> None:
        """`video` is any token that `keep` is later given."""
        ranges = self._ranges.setdefault(video, {})
        for name, rows in arrays.items():
            array = self._arrays.get(name) or self._start_array(name, rows)
            span = ranges.setdefault(name, [array.rows, array.rows])
            assert span[1] == array.rows, "another video's rows came in between"
            array.append(rows)
            span[1] = array.rows
            self.bytes_appended += rows.nbytes

    def keep(self, video: Hashable, source: Source) -> None:
        self._kept[video] = source

    def commit(self) -> None:
        folder, target = self.folder, self.target
        if not self._kept and target.stream != NOTES:
            return
        for name, array in self._arrays.items():
            array.close()
            array.layout.ranges = [self._ranges[video][name] for video in self._kept]
        if not self._checksums.keys() <= folder.files(self._key).keys():
            raise VqaPipeError(f"{folder}/{self._key} was deleted while it was being written; run again")
        self._claim_stream()
        part = Part(
            **vars(target),
            name=self._name,
            made_with=self._made_with,
            size=self._size,
            videos=to_columns(list(self._kept.values())),
        )
        layouts = {name: vars(array.layout) for name, array in self._arrays.items()}
        write_record(folder, part, layouts, self._checksums)
        self._committed = True
        write_bundle(folder, {part: seal_of(folder.files(self._key))})

    def _start_array(self, name: str, example: np.ndarray) -> ArrayWriter:
        def put(file: str, content: bytes) -> None:
            self._checksums[f"{name}/{file}"] = zlib.crc32(content)
            self._size += len(content)
            self.folder.write(f"{self._key}/{name}/{file}", content)

        self._arrays[name] = ArrayWriter(example, put)
        return self._arrays[name]

    def _claim_stream(self) -> None:
        """Of two jobs that start one stream with different recipes, the first to commit gets it."""
        key = f"{self.target.stream}/{METADATA}"
        ours = {"recipe": json.loads(json.dumps(self.target.recipe))}
        if read_node(self.folder, key) == ours:
            return
        self.folder.create(key, encode_node(ours))
        if read_node(self.folder, key) not in (ours, None):
            raise VqaPipeError(
                f"{self.folder}: another job has started the stream {self.target.stream!r} with a different "
                "recipe; run again to see the difference"
            )


def write_notes(folder: Folder, generation: int, sources: list[Source], **options: str) -> None:
    """Commit what was learned without computing rows, if there is anything."""
    if sources or options:
        with PartWriter(folder, Target(NOTES, generation, options=options)) as writer:
            for source in sources:
                writer.keep(source.video_id, source)
            writer.commit()

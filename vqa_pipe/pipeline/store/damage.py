"""Finding the videos whose committed rows are not what was written."""

import logging
import zlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import numpy as np

from vqa_pipe.errors import DamagedStoreError
from vqa_pipe.pipeline.store.arrays import Layout
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import METADATA
from vqa_pipe.pipeline.store.part import Part, read_record, seal_of

log = logging.getLogger(__name__)

MANY_PARTS = 20
THREADS = 8  # the work is waiting for a disk or a network
# Arrays of one stream that have a row each for the same things.
ALIGNED: dict[str, list[tuple[str, ...]]] = {
    "frames": [("times", "source_times", "features")],
    "regions": [("times", "source_times", "ends"), ("boxes", "scores", "labels", "features")],
    "motion": [("spans", "features", "grid")],
    "tubes": [("tubes", "labels", "times", "boxes", "scores")],
}


class Damage(NamedTuple):
    part: Part
    problem: str
    video_ids: list[str]  # those that readers would be given; superseded rows do not matter


class Findings(NamedTuple):
    damage: list[Damage]
    seals: dict[str, str]  # of each part that was read: its seal if it is whole, else nothing

    def damaged_ids(self, stream: str) -> set[str]:
        return {video_id for each in self.damage if each.part.stream == stream for video_id in each.video_ids}


def find_damage(index: Index, *, read_all: bool, streams: Collection[str] | None = None) -> Findings:
    """Unless `read_all`, trust the parts whose files have the sizes and times that the index has sealed."""

    read_through = count(1)

    def check(part: Part) -> tuple[list[Damage], str | None]:
        seal = seal_of(index.folder.files(part.key))
        if not read_all and seal == index.seals.get(part.key):
            return [], None
        if not read_all and next(read_through) == MANY_PARTS:
            log.info("Reading through the parts whose files have changed, as they do when a store is copied")
        live = [entry.position for entry in index.live_entries(part)]
        try:
            problems = _problems(index.folder, part, live).items()
        except DamagedStoreError as error:  # the disk itself cannot read one of the files
            problems = {f"{part.key}: {error}": live}.items()
        damage = [Damage(part, problem, [part.ids[at] for at in affected]) for problem, affected in problems]
        return damage, "" if damage else seal

    parts = [part for part in index.parts if streams is None or part.stream in streams]
    with ThreadPoolExecutor(THREADS) as pool:
        checked = dict(zip(parts, pool.map(check, parts), strict=True))
    return Findings(
        [each for damage, _ in checked.values() for each in damage],
        {part.key: seal for part, (_, seal) in checked.items() if seal is not None},
    )


def _problems(folder: Folder, part: Part, live: list[int]) -> dict[str, list[int]]:
    """Each problem, with the live positions that it affects."""
    record = read_record(folder, part.key)
    if record is None:
        return {f"{part.key}/{METADATA} is missing or damaged": live}
    layouts = {name: Layout(**layout) for name, layout in record["arrays"].items()}
    problems = {}
    for name, layout in layouts.items():
        readers: dict[str, list[int]] = {METADATA: live}
        for position in live:
            for shard in layout.shards_of(*layout.ranges[position]):
                readers.setdefault(layout.shard_key(shard), []).append(position)
        for file, positions in readers.items():
            key = f"{part.key}/{name}/{file}"
            content = folder.read(key)
            if content is None:
                problems[f"{key} is missing"] = positions
            elif zlib.crc32(content) != record["files"][f"{name}/{file}"]:
                problems[f"{key} fails its checksum"] = positions
            elif file != METADATA and not _is_finite(content, layout, int(file.split(".")[1])):
                problems[f"{key} holds values that are not finite"] = positions
    for names in ALIGNED.get(part.recipe.get("kind", ""), ()):
        ranges = [layouts[name].ranges for name in names if name in layouts]
        if uneven := [at for at in live if len({each[at][1] - each[at][0] for each in ranges}) > 1]:
            problems[f"{part.key}: {', '.join(names)} differ in length"] = uneven
    return problems


def _is_finite(content: bytes, layout: Layout, shard: int) -> bool:
    offsets = layout.offsets[shard * layout.shard_chunks : (shard + 1) * layout.shard_chunks]
    chunks = (
        np.frombuffer(content[offset : offset + layout.chunk_bytes], layout.dtype) for offset in offsets
    )
    return all(np.isfinite(chunk).all() for chunk in chunks)

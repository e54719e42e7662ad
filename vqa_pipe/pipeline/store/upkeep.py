"""Restoring what can be derived, merging the index, and reclaiming space."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.pipeline.store.damage import Findings, find_damage
from vqa_pipe.pipeline.store.folder import UNFINISHED_SUFFIX, Folder
from vqa_pipe.pipeline.store.index import Index, list_bundles, write_bundle
from vqa_pipe.pipeline.store.nodes import (
    DEFAULT_STORE,
    INDEX,
    METADATA,
    Location,
    find_store,
    restore_node,
    restore_root,
)
from vqa_pipe.pipeline.store.part import NOTES, PART_NAME, Part, read_record, this_machine, write_record

SILENT_SECONDS = 24 * 3600  # a writer on another machine that has been silent for this long is taken for dead


def prepare(index: Index, findings: Findings, streams: Collection[str]) -> None:
    """Before a run writes `streams`: create the store, or put back the documents that it has lost."""
    folder = index.folder
    restore_root(folder)
    recipes = {part.stream: part.recipe for part in index.parts if part.stream == NOTES}
    recipes |= {stream: part.recipe for stream, part in index.streams.items()}
    for stream, recipe in recipes.items():
        restore_node(folder, f"{stream}/{METADATA}", {"recipe": recipe})
    for stream in set(streams) - recipes.keys():  # a job may have claimed it, and died before its commit
        keys = [f"{stream}/{name}" for name in folder.names(stream) if PART_NAME.fullmatch(name)]
        if len(_abandoned(folder, keys)) == len(keys):
            folder.remove(f"{stream}/{METADATA}")
    for damage in findings.damage:
        if damage.part.stream == NOTES:  # the index holds all that there is to know of these
            write_record(folder, damage.part, {}, {})
    if findings.seals:  # at once, so that an interrupted run does not read those parts again
        write_bundle(
            folder, {part: findings.seals[part.key] for part in index.parts if part.key in findings.seals}
        )


def finish(index: Index, findings: Findings) -> None:
    """After a run, on a fresh index: drop the damaged parts that it replaced, and leave one bundle."""
    damaged = {damage.part.key for damage in findings.damage}
    replaced = [part for part in index.parts if part.key in damaged and not _is_needed(index, part)]
    untidy = len(index.bundles) > 1 or len(index.seals) < len(index.parts)
    # If a bundle has come or gone since the index was read, another job is at work, and will merge them.
    if replaced or (untidy and index.bundles == list_bundles(index.folder)):
        _rewrite_index(index, without=replaced)


@dataclass(frozen=True, repr=False)
class Verdict:
    damaged: dict[str, list[str]]  # each problem, and the videos whose rows it affects
    failed: dict[str, str]  # each video that could not be extracted, and why
    abandoned: list[str]  # parts that a dead writer left uncommitted

    def __repr__(self) -> str:
        damaged = len({video_id for ids in self.damaged.values() for video_id in ids})
        videos = f"{damaged:,} videos damaged, {len(self.failed):,} failed"
        return f"Verdict({videos}, {len(self.abandoned):,} parts abandoned)"


def verify(store: Location = DEFAULT_STORE) -> Verdict:
    """Read all committed data, and mark what is damaged so that the next `extract` repairs it."""
    index = Index(find_store(store))
    damage = [each for each in find_damage(index, read_all=True).damage if each.video_ids]
    if damage:
        with suppress(VqaPipeError):  # the findings matter more than the mark, if the store is read-only
            write_bundle(index.folder, {each.part: "" for each in damage})
    return Verdict(
        damaged={each.problem: each.video_ids for each in damage},
        failed={video_id: f"{why.cause}: {why.detail}" for video_id, why in index.failures().items()},
        abandoned=_abandoned(index.folder, index.uncommitted),
    )


@dataclass(frozen=True, repr=False)
class Reclaimed:
    superseded: list[str]
    abandoned: list[str]
    bytes: int

    def __repr__(self) -> str:
        parts = f"{len(self.superseded):,} parts superseded, {len(self.abandoned):,} abandoned"
        return f"Reclaimed({parts}, {self.bytes:,} bytes)"


def collect_garbage(store: Location = DEFAULT_STORE, *, dry_run: bool = False) -> Reclaimed:
    """Delete the parts whose every row is superseded, and those that dead writers left unfinished."""
    index = Index(find_store(store))
    folder = index.folder
    superseded = [part for part in index.parts if not _is_needed(index, part)]
    abandoned = _abandoned(folder, index.uncommitted)
    keys = [part.key for part in superseded]
    size = sum(info.size for key in keys + abandoned for info in folder.files(key).values())
    if not dry_run:
        _rewrite_index(index, without=superseded)
        for name, info in folder.files(INDEX).items():
            if name.endswith(UNFINISHED_SUFFIX) and time.time() - info.modified > SILENT_SECONDS:
                folder.remove(f"{INDEX}/{name}")
        for key in abandoned:
            folder.remove(key)
    return Reclaimed(keys, abandoned, size)


def _is_needed(index: Index, part: Part) -> bool:
    return "segmentation" in part.options or any(index.live_entries(part))


def _rewrite_index(index: Index, without: Collection[Part]) -> None:
    """Safe beside other jobs: only bundles that the new one repeats are deleted, and only after it exists."""
    dropped = set(without)
    seals = {part: index.seals.get(part.key, "") for part in index.parts if part not in dropped}
    write_bundle(index.folder, seals, merging=index.bundles)
    for bundle in index.bundles:
        index.folder.remove(f"{INDEX}/{bundle}")
    for part in without:
        index.folder.remove(f"{part.key}/{METADATA}")  # first, so that an interruption leaves it uncommitted
        index.folder.remove(part.key)


def _abandoned(folder: Folder, keys: list[str]) -> list[str]:
    # The record is looked for last: a writer may commit and exit between the two questions.
    return [key for key in keys if _writer_is_gone(folder, key) and not read_record(folder, key)]


def _writer_is_gone(folder: Folder, key: str) -> bool:
    started, machine, pid, _ = key.partition("/")[2].split("-")
    if machine == this_machine():
        import psutil

        return not psutil.pid_exists(int(pid))
    last_write = max((info.modified for info in folder.files(key).values()), default=int(started, 16) / 1e9)
    return time.time() - last_write > SILENT_SECONDS

"""Deciding what a run must compute: only what is missing, changed or damaged."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from vqa_pipe.errors import UsageError, VideoError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import is_url, redact
from vqa_pipe.pipeline.decoding import identity
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.part import Source, differences

log = logging.getLogger(__name__)

THREADS = 16  # for look-ups on a server, and for hashing
MANY_FILES = 20

T = TypeVar("T")


class Wanted(NamedTuple):
    clip: Clip
    streams: tuple[str, ...]
    fingerprint: str  # if planning learned it; a failure then retires the rows of the earlier content


@dataclass(frozen=True, slots=True)
class Recording:
    """The clips of one file, which one decoder handles together."""

    wanted: list[Wanted]
    size: float

    @property
    def video_ids(self) -> list[str]:
        return [each.clip.video_id for each in self.wanted]


@dataclass
class Plan:
    recordings: list[Recording] = field(default_factory=list)
    notes: list[Source] = field(default_factory=list)  # moves, and sources that cannot be found
    reasons: Counter[str] = field(default_factory=Counter)  # videos to compute, by why
    already_done: int = 0


def check_recipes(index: Index, recipes: Mapping[str, dict[str, Any]]) -> None:
    for stream, recipe in recipes.items():
        if stream in index.streams and (stored := index.streams[stream].recipe) != recipe:
            kind = recipe["kind"]
            raise UsageError(
                f"{index.folder} holds {stream!r} made with another recipe: {differences(stored, recipe)}. "
                f"Use the stored settings, keep both with --{kind}-as NAME, or name another --store"
            )


def describe_source(clip: Clip, stamp: str = "", **known: Any) -> Source:
    return Source(clip.video_id, path=redact(clip.path), stamp=stamp and _with_span(clip, stamp), **known)


def _with_span(clip: Clip, stamp: str) -> str:
    """So that another span of an unchanged file counts as a change."""
    if clip.start or clip.end is not None or clip.image_fps:
        return f"{stamp}|{clip.start}-{clip.end}@{clip.image_fps}"
    return stamp


class Planner:
    def __init__(self, index: Index, streams: Sequence[str], findings: Findings, replace: bool) -> None:
        self._index = index
        self._streams = tuple(streams)
        self._damaged = {stream: findings.damaged_ids(stream) for stream in streams}
        self._failed = index.failures().keys()
        self._replace = replace

    def fill(self, plan: Plan, clips: Sequence[Clip], is_ours: Callable[[str], bool]) -> None:
        by_path: dict[str, list[Clip]] = {}
        for clip in clips:
            by_path.setdefault(clip.path, []).append(clip)
        groups = [group for group in by_path.values() if is_ours(min(clip.video_id for clip in group))]
        remote = any(is_url(group[0].path) for group in groups)
        touched = []
        for group, stamp in zip(groups, (_in_threads if remote else map)(_stamp, groups), strict=True):
            known = [self._index.source(clip.video_id) for clip in group]
            if isinstance(stamp, str) and any(map(partial(_is_touched, stamp), group, known)):
                touched.append((group, stamp, known))
            else:
                self._add(plan, group, stamp, known, [each.fingerprint if each else "" for each in known])
        if len(touched) >= MANY_FILES:
            log.info("Hashing %d files that were moved or touched, to see which have changed", len(touched))
        hashed = _in_threads(_fingerprints, [group for group, _, _ in touched])
        for (group, stamp, known), found in zip(touched, hashed, strict=True):
            if isinstance(found, VideoError):
                self._add(plan, group, found, [None] * len(group), [""] * len(group))
            else:
                self._add(plan, group, stamp, known, found)

    def _add(
        self,
        plan: Plan,
        group: list[Clip],
        stamp: str | VideoError,
        known: list[Source | None],
        now: list[str],
    ) -> None:
        decisions = (self._decide(plan, stamp, *each) for each in zip(group, known, now, strict=True))
        if wanted := [each for each in decisions if each]:
            plan.recordings.append(Recording(wanted, int(str(stamp).partition(":")[0])))

    def _decide(
        self, plan: Plan, stamp: str | VideoError, clip: Clip, known: Source | None, fingerprint: str
    ) -> Wanted | None:
        if isinstance(stamp, VideoError):
            self._note_unreadable(clip, stamp, known, plan)
            return None
        if known is None:
            plan.reasons["failed before" if clip.video_id in self._failed else "new"] += 1
            return Wanted(clip, self._streams, "")

        if fingerprint != known.fingerprint and redact(clip.path) != known.path:
            self._refuse_clash(describe_source(clip), known)
        if lacking := self._lacking(clip.video_id, fingerprint):
            plan.reasons[self._reason(clip.video_id, fingerprint != known.fingerprint)] += 1
            return Wanted(clip, lacking, fingerprint)
        plan.already_done += 1
        if _is_touched(stamp, clip, known) or clip.video_id in self._failed:
            plan.notes.append(describe_source(clip, stamp, fingerprint=fingerprint))
        return None

    def _note_unreadable(self, clip: Clip, error: VideoError, known: Source | None, plan: Plan) -> None:
        """Stored rows outlive their source: people delete videos once the features are out."""
        same_clip = known and not _is_touched(known.stamp.partition("|")[0], clip, known)
        if known and same_clip and not self._lacking(clip.video_id, known.fingerprint):
            plan.already_done += 1
        else:
            plan.notes.append(describe_source(clip, cause=error.cause, detail=error.detail))

    def _lacking(self, video_id: str, fingerprint: str) -> tuple[str, ...]:
        def is_stored(stream: str) -> bool:
            entry = self._index.latest(stream, video_id)
            return bool(entry and entry.fingerprint == fingerprint and video_id not in self._damaged[stream])

        return tuple(stream for stream in self._streams if not is_stored(stream))

    def _reason(self, video_id: str, changed: bool) -> str:
        if changed:
            return "changed"
        if any(video_id in damaged for damaged in self._damaged.values()):
            return "damaged"
        return "failed before" if video_id in self._failed else "lacking a stream"

    def _refuse_clash(self, seen: Source, known: Source) -> None:
        has_rows = any(self._index.current(stream, seen.video_id) for stream in self._index.streams)
        if has_rows and not self._replace:
            raise UsageError(
                f"{self._index.folder} already holds the id {seen.video_id!r}, from {known.path}, and "
                f"{seen.path} is a different video. Keep both with --id-prefix, or overwrite with --replace"
            )


def _is_touched(stamp: str, clip: Clip, known: Source | None) -> bool:
    return known is not None and (known.path, known.stamp) != (redact(clip.path), _with_span(clip, stamp))


def _stamp(group: list[Clip]) -> str | VideoError:
    try:
        return identity.stamp(group[0])
    except VideoError as error:
        return VideoError(error.cause, error.detail)  # without its traceback: there may be a million


def _fingerprints(group: list[Clip]) -> list[str] | VideoError:
    try:
        return [identity.fingerprint(clip) for clip in group]
    except VideoError as error:
        return error


def _in_threads(look: Callable[[list[Clip]], T], groups: list[list[Clip]]) -> Iterator[T]:
    pool = ThreadPoolExecutor(THREADS)
    try:
        for start in range(0, len(groups), 1024):
            yield from pool.map(look, groups[start : start + 1024])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

"""Deciding what a run must compute: only what is missing, changed or damaged."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vqa_pipe.errors import UsageError, VideoError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import is_url, redact
from vqa_pipe.pipeline.decoding import identity
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.part import Source, differences

REMOTE_LOOKUPS = 32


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
    """The stamp covers the clip's span too, so that another span of an unchanged file counts as a change."""
    if stamp and (clip.start or clip.end is not None or clip.image_fps):
        stamp = f"{stamp} {clip.start}-{clip.end}@{clip.image_fps}"
    return Source(clip.video_id, path=redact(clip.path), stamp=stamp, **known)


class Planner:
    def __init__(self, index: Index, streams: Sequence[str], findings: Findings, replace: bool) -> None:
        self._index = index
        self._streams = tuple(streams)
        self._damaged = {stream: findings.damaged_ids(stream) for stream in streams}
        self._failed = index.failures().keys()
        self._replace = replace

    def plan(self, clips: Sequence[Clip], is_ours: Callable[[str], bool]) -> Plan:
        by_path: dict[str, list[Clip]] = {}
        for clip in clips:
            by_path.setdefault(clip.path, []).append(clip)
        groups = [group for group in by_path.values() if is_ours(min(clip.video_id for clip in group))]
        plan = Plan()
        for group, stamp in zip(groups, _stamps(groups), strict=True):
            wanted = [each for clip in group if (each := self._decide(clip, stamp, plan))]
            if wanted:
                plan.recordings.append(Recording(wanted, int(str(stamp).partition(":")[0])))
        return plan

    def _decide(self, clip: Clip, stamp: str | VideoError, plan: Plan) -> Wanted | None:
        known = self._index.source(clip.video_id)
        if isinstance(stamp, VideoError):
            self._note_unreadable(clip, stamp, known, plan)
            return None
        if known is None:
            plan.reasons["failed before" if clip.video_id in self._failed else "new"] += 1
            return Wanted(clip, self._streams, "")

        seen = describe_source(clip, stamp)
        untouched = (seen.path, seen.stamp) == (known.path, known.stamp)
        try:
            fingerprint = known.fingerprint if untouched else identity.fingerprint(clip)
        except VideoError as error:
            self._note_unreadable(clip, error, None, plan)
            return None
        if fingerprint != known.fingerprint and seen.path != known.path:
            self._refuse_clash(seen, known)
        if lacking := self._lacking(clip.video_id, fingerprint):
            plan.reasons[self._reason(clip.video_id, fingerprint != known.fingerprint)] += 1
            return Wanted(clip, lacking, fingerprint)
        plan.already_done += 1
        if not untouched or clip.video_id in self._failed:
            plan.notes.append(seen._replace(fingerprint=fingerprint))
        return None

    def _note_unreadable(self, clip: Clip, error: VideoError, known: Source | None, plan: Plan) -> None:
        """Stored rows outlive their source: people delete videos once the features are out."""
        failure = describe_source(clip, cause=error.cause, detail=error.detail)
        if known and known.path == failure.path and not self._lacking(clip.video_id, known.fingerprint):
            span = describe_source(clip, known.stamp.partition(" ")[0]).stamp
            if span == known.stamp:
                plan.already_done += 1
                return
        plan.notes.append(failure)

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


def _stamps(groups: list[list[Clip]]) -> Iterator[str | VideoError]:
    def look(group: list[Clip]) -> str | VideoError:
        try:
            return identity.stamp(group[0])
        except VideoError as error:
            return error.with_traceback(None)

    if not any(is_url(group[0].path) for group in groups):
        yield from map(look, groups)
        return
    with ThreadPoolExecutor(REMOTE_LOOKUPS) as pool:
        for start in range(0, len(groups), 1024):
            yield from pool.map(look, groups[start : start + 1024])

"""Which videos an import must write, and how each joins what the store already has under its id.

Readers hide every stream whose fingerprint is not that of the id's latest rows. So imported regions take
over the fingerprint of an id that has other streams, and keep their own mark as their stamp.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vqa_pipe.errors import UsageError
from vqa_pipe.pipeline.importing.contract import Collection, Incoming
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.part import DERIVED_KINDS, Source

DURATION_TOLERANCE = 1.0  # seconds, or two rows if that is more


class Wanted(NamedTuple):
    video: Incoming
    source: Source

    @property
    def video_ids(self) -> list[str]:
        return [self.source.video_id]

    @property
    def size(self) -> float:
        return len(self.video.times)


@dataclass
class Plan:
    wanted: list[Wanted] = field(default_factory=list)
    joined: list[Source] = field(default_factory=list)  # what was known of the ids that have other streams
    already_done: int = 0


def make_plan(index: Index, stream: str, features: Collection, damaged: set[str], replace: bool) -> Plan:
    others = [name for name in index.streams if name != stream and index.kind(name) not in DERIVED_KINDS]
    tolerance = max(DURATION_TOLERANCE, 2 / (features.fps or 2))
    plan = Plan()
    for video in features.videos:
        stored = index.current(stream, video.video_id)
        if stored and stored.source.stamp == video.mark and video.video_id not in damaged:
            plan.already_done += 1
            continue
        if stored and stored.source.stamp != video.mark and stored.source.path != video.path and not replace:
            raise _clash(index, video, f"other features, from {stored.source.path}")
        source = Source(video.video_id, f"imported:{video.mark}", video.path, video.mark, video.duration)
        if beside := _rows_in(index, others, video.video_id):
            known = index.source(video.video_id) or beside
            if abs(beside.duration - video.duration) <= tolerance:
                duration = beside.duration if beside.duration > video.times[-1] else video.duration
                source = source._replace(fingerprint=beside.fingerprint, duration=duration)
                plan.joined.append(known)
            elif not replace:
                lengths = f"{beside.duration:g} s, not {video.duration:g} s (is --image-fps right?)"
                raise _clash(index, video, f"a video from {known.path} that lasts {lengths}")
        plan.wanted.append(Wanted(video, source))
    return plan


def _rows_in(index: Index, streams: Sequence[str], video_id: str) -> Source | None:
    return next((entry.source for stream in streams if (entry := index.current(stream, video_id))), None)


def _clash(index: Index, video: Incoming, held: str) -> UsageError:
    return UsageError(
        f"{index.folder} holds the id {video.video_id!r} for {held}. "
        "Keep both with --id-prefix, or overwrite with --replace"
    )

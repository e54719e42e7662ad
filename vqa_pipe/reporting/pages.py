"""What one video's page shows: its events and tubes, and some moments with their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vqa_pipe.heads.data.rows import spread
from vqa_pipe.manifests.tube import Tube
from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.segmentation.scene import Scene
from vqa_pipe.pipeline.segmentation.settings import SegmentSettings
from vqa_pipe.pipeline.store.part import digest

MOMENTS = 24  # shared among few events; each tube and each answer may add one
MOST_EVENTS = 60  # that get a moment
MOMENTS_PER_EVENT = 4
MOMENTS_WITHOUT_EVENTS = 8
MOST_BOXES = 10
MOST_TUBES = 12
EARLY = 0.005  # seconds of slack, since an answer's span is in float32

Span = tuple[float, float]


class Box(NamedTuple):
    label: str
    corners: list[float]  # xyxy from 0 to 1
    score: float
    kind: str  # "focus", "aside" (out of focus), "plain" (no focus is known) or "tube"
    weight: float | None = None  # its share of the frame's focal attention


@dataclass
class Moment:
    time: float
    event: int | None
    boxes: list[Box]
    regions: int | None  # how many the frame has; None if the detector did not look at it
    picture: str | None = None  # relative to the report's folder


class Event(NamedTuple):
    start: float
    end: float
    objects: list[str]


@dataclass
class Page:
    video: Video
    events: list[Event]
    tubes: list[Tube]  # the best, in order of their starts
    tube_count: int
    focus: SegmentSettings | None
    moments: list[Moment] = field(default_factory=list)
    shape: float = 16 / 9  # width over height; a store does not keep it
    why_blank: str = ""

    @property
    def name(self) -> str:
        """Of its files. An id may hold anything, and be of any length."""
        return f"videos/{digest(self.video.video_id)}"

    @property
    def poster(self) -> Moment:
        return self.moments[len(self.moments) // 2]

    def moment_in(self, start: float, end: float) -> int:
        """The moment that best stands for a span."""
        times = np.array([moment.time for moment in self.moments])
        outside = (times < start - EARLY) | (times >= end - EARLY)
        return int(np.lexsort((np.abs(times - (start + end) / 2), outside))[0])

    def events_in(self, start: float, end: float) -> list[int]:
        inside = [
            at for at, each in enumerate(self.events) if min(each.end, end) - max(each.start, start) > 0.01
        ]
        return inside or [0][: len(self.events)]


def plan_page(video: Video, tubes: Sequence[Tube], attended: Sequence[Span]) -> Page:
    events, focus = [], None
    if "events" in video.streams:
        events = [
            Event(start, end, objects)
            for (start, end), objects in zip(video.events.tolist(), video.event_objects, strict=True)
        ]
        if "weights" in video.stream("events").arrays:
            recipe = video.stream("events").recipe
            focus = SegmentSettings(focus=recipe["focus"], tau=recipe["tau"])
    best = sorted(sorted(tubes, key=lambda tube: -tube.score)[:MOST_TUBES], key=lambda tube: tube.start)
    page = Page(video, events, best, len(tubes), focus)

    scene = Scene(video, focus) if focus else None
    starts = [event.start for event in events]
    for time in _choose_times(page, attended):
        regions, count = _regions_at(video, scene, time)
        event = int(np.searchsorted(starts, time + 1e-9)) - 1 if events else None
        page.moments.append(Moment(time, event, _tubes_at(tubes, time) + regions, count))
    return page


def _choose_times(page: Page, attended: Sequence[Span]) -> list[float]:
    """Where it can, a moment is one that the detector looked at, so that its boxes fit its picture."""
    video = page.video
    looked = video.regions.times if "regions" in video.streams else np.empty(0)

    def within(start: float, end: float, count: int, slack: float = 1e-9) -> list[float]:
        for times, most in (looked, count), (video.times, 1 if len(looked) else count):
            if len(inside := times[(start - slack <= times) & (times < end - slack)]):
                return inside[spread(len(inside), most)].tolist()
        return [(start + end) / 2]

    if page.events:
        each = int(np.clip(MOMENTS // len(page.events), 1, MOMENTS_PER_EVENT))
        each = MOMENTS_WITHOUT_EVENTS if len(page.events) == 1 else each
        shown = (page.events[at] for at in spread(len(page.events), MOST_EVENTS))
        chosen = {time for event in shown for time in within(event.start, event.end, each)}
    else:
        chosen = set(within(0, video.duration, MOMENTS_WITHOUT_EVENTS))
    for start, end in [*attended, *((tube.start, tube.end) for tube in page.tubes)]:
        if not any(start - EARLY <= time < end - EARLY for time in chosen):
            chosen.update(within(start, end, 1, EARLY))
    return sorted(chosen)


def _regions_at(video: Video, scene: Scene | None, time: float) -> tuple[list[Box], int | None]:
    if "regions" not in video.streams or not len(rows := np.flatnonzero(video.regions.times == time)):
        return [], None
    regions = video.regions
    owned = range(*regions.offsets[rows[0] : rows[0] + 2])
    boxes = [
        Box(
            regions.class_names[regions.labels[at]],
            regions.boxes[at].tolist(),
            float(regions.scores[at]),
            "plain" if scene is None else "focus" if scene.in_focus[at] else "aside",
            None if scene is None else float(video.focal_weights[at]),
        )
        for at in owned[:MOST_BOXES]
    ]
    return boxes, len(owned)


def _tubes_at(tubes: Sequence[Tube], time: float) -> list[Box]:
    under_way = [tube for tube in tubes if tube.start - EARLY <= time <= tube.end + EARLY]
    best = sorted(under_way, key=lambda tube: -tube.score)[:MOST_BOXES]
    return [Box(tube.label, tube.box_at(time).tolist(), tube.score, "tube") for tube in best]

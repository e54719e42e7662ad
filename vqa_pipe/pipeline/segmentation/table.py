"""A store's events as a table. Importing this is quick."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vqa_pipe.manifests.outputs import guarded, writing

if TYPE_CHECKING:
    from vqa_pipe.manifests.video import Video


class EventRow(NamedTuple):
    video_id: str
    event: int  # its position in `video.events`
    start: float
    end: float
    objects: str


def event_rows(videos: Mapping[str, "Video"]) -> Iterator[EventRow]:
    """A video that has not been segmented has no rows."""
    for video_id, video in videos.items():
        if "events" in video.streams:
            for event, (start, end) in enumerate(video.events.round(6).tolist()):
                yield EventRow(video_id, event, start, end, "; ".join(video.event_objects[event]))


def save_csv(rows: Iterable[EventRow], file: Path) -> None:
    with (
        writing(file) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as text,
    ):
        # Quotes keep a cell whole in a spreadsheet that would split it at another delimiter.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(EventRow._fields)
        for row in rows:
            writer.writerow(row._replace(video_id=guarded(row.video_id), objects=guarded(row.objects)))

"""Events as one CSV file, or as a WebVTT file for each video."""

import html
from pathlib import Path

from vqa_pipe.pipeline.exporting.contract import Job
from vqa_pipe.pipeline.exporting.names import file_names
from vqa_pipe.pipeline.segmentation.table import event_rows, save_csv


def write_csv(job: Job, path: Path) -> None:
    save_csv((row for video in job.videos() for row in event_rows({video.video_id: video})), path)


def write_vtt(job: Job, folder: Path) -> dict[str, str]:
    names = file_names(job.store)
    for video in job.videos():
        path = folder / f"{names[video.video_id]}.vtt"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write("WEBVTT\n")
            for _, event, start, end, objects in event_rows({video.video_id: video}):
                first = round(1000 * start)
                last = max(round(1000 * end), first + 1)  # a cue must last, and a still image does not
                text = _escaped(objects) or f"Event {event}"
                file.write(f"\n{event}\n{_timestamp(first)} --> {_timestamp(last)}\n{text}\n")
    return names


def _escaped(text: str) -> str:
    """One line, since a blank one would end the cue."""
    return html.escape(" ".join(text.split()), quote=False)


def _timestamp(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds % 1000:03}"

"""The unit of extraction: one id, and where its pictures are."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Clip:
    """A video file, a still image or a folder of numbered frames, whole or from `start` to `end`.

    `path` is an absolute local path or an fsspec URL. `start` and `end` are seconds after the first
    displayed picture; `end` is excluded. `image_fps` is set exactly when `path` is a folder of frames.
    """

    video_id: str
    path: str
    start: float = 0.0
    end: float | None = None
    image_fps: float | None = None

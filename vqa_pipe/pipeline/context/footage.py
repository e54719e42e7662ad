"""The pictures of a stored video, from the file that it was extracted from."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np

from vqa_pipe.errors import VideoError, VqaPipeError
from vqa_pipe.extractors import cache
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.identity import fingerprint
from vqa_pipe.pipeline.decoding.sampling import Frame, sample_frames
from vqa_pipe.pipeline.store.part import Source
from vqa_pipe.pipeline.store.reader import Store

_SPAN = re.compile(r"\|(.+?)(?<!e)-(.+)@(.+)$")  # how `extraction.plan` ends the stamp of a clip


class Footage:
    def __init__(self, store: Store, video_id: str) -> None:
        source = store.index.source(video_id)
        assert source is not None
        self.video = store[video_id]
        self._clip, self._fingerprint = clip_of(source), source.fingerprint

    def described(self, seconds: float, recipe: Any, describe: Callable[[np.ndarray], str]) -> str:
        """What `describe` says of the picture at that time. The cache keeps it by content and `recipe`."""
        key = [self._fingerprint, seconds, recipe]
        return cache.remembered("pictures", key, lambda: describe(self._picture(seconds)))

    def frames(self, fps: float, start: float = 0.0) -> Generator[Frame, None, None]:
        clip = self._clip
        try:
            if fingerprint(clip) != self._fingerprint:
                raise VideoError("changed", f"{clip.path} is not what its features were made from")
            yield from sample_frames(
                clip.path, fps, start=clip.start + start, end=clip.end, image_fps=clip.image_fps
            )
        except VideoError as error:
            raise VqaPipeError(
                f"cannot look at video {clip.video_id!r} ({error}); "
                "run `vqa-pipe extract` on it where it now lies"
            ) from None

    def _picture(self, seconds: float) -> np.ndarray:
        with closing(self.frames(4, seconds)) as frames:
            return next(frames).rgb


def clip_of(source: Source) -> Clip:
    if not (span := _SPAN.search(source.stamp)):
        return Clip(source.video_id, source.path)
    start, end, image_fps = (None if each == "None" else float(each) for each in span.groups())
    return Clip(source.video_id, source.path, start or 0.0, end, image_fps)

"""One recording, opened once for all of its clips."""

import tempfile
from contextlib import ExitStack
from fractions import Fraction
from typing import IO

from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import is_image, is_url, redact
from vqa_pipe.pipeline.decoding import identity, truncation
from vqa_pipe.pipeline.decoding.identity import Progress
from vqa_pipe.pipeline.decoding.images import ImageReel
from vqa_pipe.pipeline.decoding.reel import Reel
from vqa_pipe.pipeline.decoding.schedule import Sweep, exact
from vqa_pipe.pipeline.decoding.video import VideoReel


class Source:
    """`cleanup` owns the open file."""

    def __init__(self, clip: Clip, cleanup: ExitStack, progress: Progress) -> None:
        self.name = redact(clip.path)
        self.stamp = identity.stamp(clip)
        self._clip = clip
        self._progress = progress
        self._copy_digest: str | None = None
        if clip.image_fps is not None:
            self._frames = identity.files_of(clip)
            return
        with identity.reading(clip.path):
            self._file = self._open(cleanup)
            if not is_image(clip.path):
                truncation.check_container(self._file, self.name, progress)

    def reel(self, sweep: Sweep, threads: int) -> Reel:
        image_fps = sweep.clips[0].order.clip.image_fps
        if image_fps is not None:
            return ImageReel(self._frames, 1 / exact(image_fps), self._fetch)
        if is_image(self._clip.path):
            return ImageReel([self._clip.path], Fraction(0), self._fetch)
        return VideoReel(self._file, self.name, sweep, threads, self._progress)

    def fingerprint(self, clip: Clip) -> str:
        digest = self._copy_digest or identity.content_digest(clip, self.stamp, self._progress)
        return identity.clip_fingerprint(clip, digest)

    def require_unchanged(self) -> None:
        if self._copy_digest is None:
            identity.require_unchanged(self._clip, self.stamp)

    def _open(self, cleanup: ExitStack) -> IO[bytes]:
        if not is_url(self._clip.path):
            file = cleanup.enter_context(identity.open_file(self._clip.path))
            # Without its name, FFmpeg judges the file by content alone, as it does a remote one.
            return cleanup.enter_context(open(file.fileno(), "rb", closefd=False))
        # Having no name, the copy goes when the process does, however that ends.
        copy = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        digest = identity.read_through(self._clip.path, self._progress, copy)
        self.require_unchanged()
        self._copy_digest = digest
        return copy

    def _fetch(self, path: str) -> bytes:
        with identity.reading(path):
            if self._clip.image_fps is None:
                self._file.seek(0)
                return self._file.read()
            with identity.open_file(path) as file:
                return file.read()

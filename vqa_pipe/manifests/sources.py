"""From the SOURCEs on a command line to the clips of a corpus."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.clip_lists import MANIFEST_SUFFIXES, read_manifest
from vqa_pipe.manifests.listing import expand_glob, files_below, is_folder, is_glob
from vqa_pipe.manifests.locations import (
    AUDIO_SUFFIXES,
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    absolute,
    as_id,
    base_name,
    default_id,
    is_frame,
    is_url,
    redact,
    suffix,
)


@dataclass(frozen=True)
class Corpus:
    """`skipped` counts what the folders held besides, under plural phrases such as "images"."""

    clips: list[Clip]
    skipped: dict[str, int]


def find_clips(
    sources: Sequence[str | os.PathLike[str]],
    *,
    images: bool = False,
    image_fps: float | None = None,
    id_prefix: str = "",
) -> Corpus:
    """The clips of files, folders, globs and manifests, local or remote.

    Sources and manifest rows keep their order, and the clips of a folder or glob are sorted by path.
    `images` takes the images that lie among videos too. `image_fps` makes each folder of numbered
    images one video.
    """
    if image_fps is not None and not 0 < image_fps < math.inf:
        raise UsageError(f"--image-fps must be a positive number, not {image_fps}")
    if not sources or not all(map(os.fspath, sources)):
        raise UsageError("a SOURCE is missing or empty; name a video, a folder, a glob or a manifest")
    finder = _Finder(images, image_fps, as_id(id_prefix))
    for source in sources:
        finder.add_source(absolute(os.fspath(source)))
    if not finder.clips:
        names = ", ".join(redact(os.fspath(source)) for source in sources)
        counts = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(finder.skipped.items()))
        raise UsageError(f"no videos in {names}" + (f" ({counts})" if counts else ""))
    return Corpus(list(finder.clips.values()), dict(sorted(finder.skipped.items())))


@dataclass
class _Finder:
    images: bool
    image_fps: float | None
    id_prefix: str
    clips: dict[str, Clip] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    _reached: set[tuple[str, float, float | None]] = field(default_factory=set)

    def add_source(self, location: str) -> None:
        if is_glob(location):
            self._add_glob(location)
        elif is_folder(location):
            self._add_tree(location.rstrip("/"), files_below(location, self.skipped))
        else:
            self._add_named(location)

    def _add_named(self, file: str, folder: str = "") -> None:
        if suffix(file) in MANIFEST_SUFFIXES:
            for clip, id_is_given in read_manifest(file, self.image_fps):
                self._add(clip, id_is_given)
        else:
            self._add(Clip(default_id(file, folder), file))

    def _add_glob(self, pattern: str) -> None:
        root, matches = expand_glob(pattern)
        if not matches:
            raise UsageError(f"{redact(pattern)} does not exist, and nothing matches it as a glob")
        names = set()
        for name, matched_folder in matches.items():
            if matched_folder:
                names |= {f"{name}/{below}" for below in files_below(f"{root}/{name}", self.skipped)}
            elif self.image_fps and is_frame(base_name(name)):
                raise UsageError(
                    f"{redact(pattern)} matches single frames; with --image-fps, name their folders"
                )
            elif suffix(name) and suffix(name) == suffix(pattern):  # as good as named, like `*.dat`
                self._add_named(f"{root}/{name}", root)
            else:
                names.add(name)
        self._add_tree(root, sorted(names))

    def _add_tree(self, root: str, names: Iterable[str]) -> None:
        """Take the videos among the files at `names` below `root`, and count the rest."""
        videos, stills = [], []
        for name in names:
            kind = suffix(name)
            if kind in VIDEO_SUFFIXES:
                videos.append(f"{root}/{name}")
            elif kind in IMAGE_SUFFIXES:
                stills.append(f"{root}/{name}")
            else:
                self.skipped["audio files" if kind in AUDIO_SUFFIXES else "other files"] += 1

        sequences = self._frame_folders(stills, videos) if self.image_fps else {}
        frames = {frame for sequence in sequences.values() for frame in sequence}
        stills = [still for still in stills if still not in frames]
        if stills and (videos or sequences) and not self.images:
            self.skipped["images"] += len(stills)
            stills = []
        for path in sorted([*videos, *stills, *sequences]):
            fps = self.image_fps if path in sequences else None
            self._add(Clip(default_id(path, root, is_folder=fps is not None), path, image_fps=fps))

    def _frame_folders(self, stills: list[str], videos: list[str]) -> dict[str, list[str]]:
        """The numbered images of each folder. Those beside a video are its thumbnails, unless asked for."""
        with_videos = set() if self.images else {video.rpartition("/")[0] for video in videos}
        folders = defaultdict(list)
        for still in stills:
            folder, _, name = still.rpartition("/")
            if is_frame(name) and folder not in with_videos:
                folders[folder].append(still)
        for folder, frames in folders.items():
            series = {re.split(r"\d", name.lower(), maxsplit=1)[0]: name for name in map(base_name, frames)}
            if len(series) > 1:
                examples = " and ".join(list(series.values())[:2])
                raise VqaPipeError(
                    f"{redact(folder)} holds more than one series of frames, such as {examples}; "
                    "give each series a folder of its own"
                )
        return folders

    def _add(self, clip: Clip, id_is_given: bool = False) -> None:
        span = (clip.path, clip.start, clip.end)
        if span in self._reached and not id_is_given:
            return
        self._reached.add(span)
        if self.id_prefix:
            clip = Clip(self.id_prefix + clip.video_id, *span, clip.image_fps)
        first = self.clips.setdefault(clip.video_id, clip)
        if first is not clip and not _same_pictures(first, clip):
            raise VqaPipeError(
                f"{_describe(first)} and {_describe(clip)} both have the id {clip.video_id!r}; rename one, "
                "or give each a video_id of its own in a manifest"
            )


def _same_pictures(one: Clip, other: Clip) -> bool:
    def file(clip: Clip) -> str:
        return clip.path if is_url(clip.path) else os.path.realpath(clip.path)

    return (one.start, one.end) == (other.start, other.end) and file(one) == file(other)


def _describe(clip: Clip) -> str:
    if not clip.start and clip.end is None:
        return redact(clip.path)
    return f"{redact(clip.path)} from {clip.start:g} s" + ("" if clip.end is None else f" to {clip.end:g} s")

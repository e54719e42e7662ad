"""Fill questions' `subtitle`, `caption` and `faces` columns from the sources that a head's settings name."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors.captioner import Captioner
from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.heads.models.rock.settings import RockSettings
from vqa_pipe.manifests import frame_tables, subtitles
from vqa_pipe.manifests.locations import MEDIA_SUFFIXES, default_id, redact, suffix
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.tables import TABLE_SUFFIXES
from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.context.captions import captions_of
from vqa_pipe.pipeline.context.faces import Recogniser
from vqa_pipe.pipeline.context.footage import Footage
from vqa_pipe.pipeline.context.gallery import Gallery, Looks
from vqa_pipe.pipeline.store.reader import Store

log = logging.getLogger(__name__)

SECONDS_PER_LOG = 15

Source = Callable[[Question], Any]  # None if it has nothing on the question's video


class Context:
    """`kept` is JSON for the run, by setting: the gallery, and the digests of the models used."""

    def __init__(
        self, settings: RockSettings, videos: Mapping[str, Video], device: str, kept: Mapping[str, Any]
    ) -> None:
        self.kept = dict(kept)
        self._settings, self._videos, self._device = settings, videos, device

    def added_to(self, questions: Sequence[Question], *, strict: bool) -> list[Question]:
        """If `strict`, a source that has nothing on any of the videos is an error."""
        cells: list[dict[str, str]] = [{} for _ in questions]
        scenes = {Excerpt.of(question): question for question in questions if self._has_video(question)}
        for name, column, open_source, as_cell in (
            ("subtitles", "subtitle", self._subtitles, str),
            ("captions", "caption", self._captions, _without_repeats),
            ("faces", "faces", self._faces, json.dumps),
        ):
            location = getattr(self._settings, name)
            if not (location and scenes and (self._settings.vision or name == "subtitles")):
                continue
            try:
                source = open_source(location, {scene.video_id for scene in scenes})
            except VqaPipeError as error:
                raise type(error)(f"{error}. Name other {name} with --set {name}=...") from None
            found = _look_up(name, location, source, scenes, strict)
            for row, question in zip(cells, questions, strict=True):
                if (value := found.get(Excerpt.of(question))) is not None:
                    row[column] = as_cell(value)
        return [
            replace(each, columns={**each.columns, **row}) for each, row in zip(questions, cells, strict=True)
        ]

    def _has_video(self, question: Question) -> bool:
        video = self._videos.get(question.video_id)
        return video is not None and Excerpt.of(question).starts_within(video.duration)

    def _subtitles(self, location: str, video_ids: set[str]) -> Source:
        is_file = suffix(location) in subtitles.SUFFIXES
        if is_file and len(video_ids) > 1:
            raise UsageError(
                f"{redact(location)} is one video's subtitles, and {len(video_ids)} are asked about"
            )
        find = (lambda _: location) if is_file else subtitles.SubtitleFiles(location).find
        read = lru_cache(maxsize=1)(subtitles.read_cues)

        def spoken(question: Question) -> str | None:
            name, start, end = Excerpt.of(question)
            file = find(default_id(name) if suffix(name) in MEDIA_SUFFIXES else name)  # `ask` may give a file
            return subtitles.spoken_between(read(file), start, end) if file else None

        return spoken

    def _captions(self, location: str, _: set[str]) -> Source:
        count = self._settings.pictures
        if suffix(location) in TABLE_SUFFIXES:
            table = frame_tables.read_captions(location)
            return lambda question: table.seen_in(question, count)
        captioner = Captioner(location, self._device)
        self._pin("captions", location, captioner.digest)
        return lambda question: captions_of(self._footage(question), Excerpt.of(question), count, captioner)

    def _faces(self, location: str, _: set[str]) -> Source:
        count = self._settings.pictures
        if suffix(location) in TABLE_SUFFIXES:
            table = frame_tables.read_faces(location)
            return lambda question: table.seen_in(question, count)
        looks = Looks(self._settings.face_model, self._device)
        self._pin("face_model", self._settings.face_model, looks.digest)
        if "faces" not in self.kept:
            self.kept["faces"] = Gallery.learn(location, looks).to_json()
        recogniser = Recogniser(Gallery.from_json(self.kept["faces"]), looks)
        return lambda question: recogniser.faces_in(self._footage(question), Excerpt.of(question), count)

    def _pin(self, setting: str, model: str, digest: str) -> None:
        if self.kept.setdefault(setting, digest) != digest:
            raise VqaPipeError(f"{model!r} has other weights than when the run was trained")

    def _footage(self, question: Question) -> Footage:
        assert isinstance(self._videos, Store)  # a head that sees has one
        return Footage(self._videos, question.video_id)


def _look_up(
    name: str, location: str, source: Source, scenes: Mapping[Excerpt, Question], strict: bool
) -> dict[Excerpt, Any]:
    found, logged = {}, time.monotonic()
    for number, scene in enumerate(sorted(scenes), 1):
        found[scene] = source(scenes[scene])
        if time.monotonic() - logged > SECONDS_PER_LOG:
            log.info("Found the %s of %d scenes out of %d", name, number, len(scenes))
            logged = time.monotonic()
    if lacking := sorted({scene.video_id for scene, value in found.items() if value is None}):
        problem = f"{redact(location)} has no {name} for {len(lacking)} of the videos, such as {lacking[0]!r}"
        if strict and all(value is None for value in found.values()):
            raise VqaPipeError(f"{problem}, and so for none of them")
        log.warning("%s", problem)
    return found


def _without_repeats(captions: Sequence[str]) -> str:
    return " ".join(caption for caption, _ in groupby(captions))

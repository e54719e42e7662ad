"""The pictures of a page's moments. They come from the very content that was extracted, or not at all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from vqa_pipe.errors import VideoError
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.context.footage import clip_of
from vqa_pipe.pipeline.decoding.identity import clip_fingerprint, content_digest, stamp
from vqa_pipe.pipeline.decoding.messages import Failed, Order, Picture
from vqa_pipe.pipeline.decoding.process import DecoderProcess
from vqa_pipe.pipeline.store.part import Source
from vqa_pipe.reporting.pages import Page

VIEW = View(fps=1, short_side=432, max_long_side=768, interpolation="bicubic")
GLANCE = 0.001  # seconds: a clip so short that it has one picture
QUALITY = 78
WHY_BLANK = {
    "imported": "the features were imported without a video",
    "missing": "the source file is gone",
    "changed": "the source file has changed since it was extracted",
}


def add_pictures(page: Page, source: Source, decoder: DecoderProcess, folder: Path) -> None:
    try:
        pictures = _decode(source, [moment.time for moment in page.moments], decoder)
    except VideoError as error:
        page.why_blank = WHY_BLANK.get(error.cause, "the source file cannot be read")
        return
    for number, (moment, rgb) in enumerate(zip(page.moments, pictures, strict=True)):
        moment.picture, page.shape = f"{page.name}-{number}.jpg", rgb.shape[1] / rgb.shape[0]
        Image.fromarray(rgb).save(folder / moment.picture, quality=QUALITY)


def _decode(source: Source, times: Sequence[float], decoder: DecoderProcess) -> list[np.ndarray]:
    if source.fingerprint.startswith("imported:"):
        raise VideoError("imported", source.path)
    if not source.path:
        raise VideoError("missing", source.video_id)
    whole = clip_of(source)
    content = content_digest(whole, stamp(whole))
    if clip_fingerprint(whole, content) != source.fingerprint:
        raise VideoError("changed", source.path)

    clips = [replace(whole, start=whole.start + time, end=whole.start + time + GLANCE) for time in times]
    pictures = {}
    for message in decoder.decode([Order(clip, {"": VIEW}) for clip in clips]):
        if isinstance(message, Picture):
            latest = message.rgb
        elif isinstance(message, Failed):
            raise message.error
        elif message.fingerprint != clip_fingerprint(message.clip, content):  # replaced just now
            raise VideoError("changed", source.path)
        else:
            pictures[message.clip] = latest
    return [pictures[clip] for clip in clips]

"""A copy of a video with its tubes drawn in."""

from collections.abc import Iterable, Iterator, Sequence
from colorsys import hsv_to_rgb
from contextlib import closing
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont

from vqa_pipe.manifests.outputs import check_output, writing
from vqa_pipe.manifests.tube import Tube
from vqa_pipe.pipeline.context.footage import Footage
from vqa_pipe.pipeline.decoding.sampling import Frame
from vqa_pipe.pipeline.store.reader import Store

FPS = 25
HUE_STEP = 0.618  # the golden ratio keeps any number of classes apart


class Canvas:
    """Made before the work, so that a source that has moved or changed is noticed at once."""

    def __init__(self, store: Store, video_id: str, path: Path) -> None:
        self._footage, self._path = Footage(store, video_id), path
        check_output("--draw", str(path), [".mp4"], [self._footage.video.path])
        with closing(self._footage.frames(FPS)) as frames:
            next(frames)

    def draw(self, tubes: Iterable[Tube], classes: Sequence[str]) -> None:
        """H.264 without sound."""
        with writing(self._path) as scratch, av.open(scratch, "w", format="mp4") as container:
            stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
            for number, picture in enumerate(_pictures(self._footage.frames(FPS), tubes, classes)):
                if number == 0:  # H.264 needs even sides; the encoder scales each picture to them
                    codec = stream.codec_context
                    codec.width, codec.height = (side + side % 2 for side in picture.size)
                    codec.pix_fmt = "yuv420p"
                frame = av.VideoFrame.from_image(picture)
                frame.pts = number
                container.mux(stream.encode(frame))
            container.mux(stream.encode())


def _pictures(
    frames: Iterable[Frame], tubes: Iterable[Tube], classes: Sequence[str]
) -> Iterator[Image.Image]:
    waiting = sorted(tubes, key=lambda tube: -tube.start)
    shown: list[tuple[Tube, str]] = []
    for frame in frames:
        while waiting and waiting[-1].start <= frame.time:
            tube = waiting.pop()
            shown.append((tube, f"{tube.label} {tube.score:.2f}"))
        shown = [(tube, caption) for tube, caption in shown if tube.end >= frame.time]
        picture = Image.fromarray(frame.rgb)
        pen, line = ImageDraw.Draw(picture), max(1, min(picture.size) // 120)
        font, taken = ImageFont.load_default(max(10, 5.5 * line)), list[tuple[float, ...]]()
        for tube, caption in shown:
            left, top, right, bottom = (tube.box_at(frame.time) * (picture.size * 2)).tolist()
            colour = tuple(
                round(255 * part) for part in hsv_to_rgb(HUE_STEP * classes.index(tube.label) % 1, 0.6, 1)
            )
            pen.rectangle((left, top, right, bottom), outline=colour, width=line)
            left = max(0, min(left, picture.width - pen.textlength(caption, font)))
            label = pen.textbbox((left, top), caption, font, anchor="lt")
            while any(_meet(label, other) for other in taken):  # one actor may do several things
                top += label[3] - label[1] + 2
                label = pen.textbbox((left, top), caption, font, anchor="lt")
            taken.append(label)
            pen.rectangle(label, colour)
            pen.text((left, top), caption, "black", font, anchor="lt")
        yield picture


def _meet(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))

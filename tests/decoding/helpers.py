import math
from fractions import Fraction

import av
import pytest

from tests.media import frame_number
from vqa_pipe.errors import VideoError
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.messages import Order, Picture
from vqa_pipe.pipeline.decoding.sampling import decode, sample_frames


def order(path, start=0.0, end=None, *, name="v", image_fps=None, **views):
    return Order(Clip(name, str(path), start, end, image_fps), views or {"frames": View(4)})


def by_clip(messages):
    """Each clip's id, with its pictures and the message that ended it."""
    answers, pictures = {}, []
    for message in messages:
        if isinstance(message, Picture):
            pictures.append(message)
        else:
            assert message.clip.video_id not in answers
            answers[message.clip.video_id], pictures = (pictures, message), []
    assert not pictures
    return answers


def answer(path, *span, threads=1, **options):
    return by_clip(decode([order(path, *span, **options)], threads))["v"]


def numbers(frames):
    return [frame_number(frame.rgb) for frame in frames]


def on_screen(rate, seconds, fps=4, start=0):
    """The frame numbers that the rule picks from `start` until `seconds`, at a constant rate."""
    start, fps = Fraction(str(start)), Fraction(fps)
    rows = math.ceil((Fraction(str(seconds)) - start) * fps)
    return [math.floor((start + k / fps) * rate) for k in range(rows)]


def cause_of(path, **options):
    with pytest.raises(VideoError) as caught:
        for _ in sample_frames(path, **options):
            pass
    assert path.name in caught.value.detail
    return caught.value.cause


def remux(source, target, edit=lambda index, packet: packet):
    """Copy the packets that `edit` returns, without encoding them again."""
    with av.open(str(source)) as reader, av.open(str(target), "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(p for p in reader.demux(video=0) if p.size):
            if (packet := edit(index, packet)) is not None:
                packet.stream = stream
                writer.mux(packet)
    return target

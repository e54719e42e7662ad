"""Packets that can go undecoded without changing any picture that is wanted."""

from fractions import Fraction
from itertools import islice

import av
from av.video.frame import PictureType

from vqa_pipe.pipeline.decoding.packets import Packets

LOOKAHEAD = 16  # packets
_MAX_QUEUED_BYTES = 32 << 20
_RESTARTABLE = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg2video", "mpeg4"}


def can_skip_frames(decoder: av.VideoCodecContext) -> bool:
    """Whether nothing depends on the frames that this decoder calls non-reference."""
    if decoder.name != "hevc":
        return decoder.name == "h264"
    # Higher temporal layers may refer to HEVC's "non-reference" pictures. The hvcC record counts the layers.
    record = decoder.extradata or b""
    return len(record) > 21 and record[0] == 1 and record[21] >> 3 & 7 == 1


def replaced_at(packet: av.Packet, packets: Packets) -> int | None:
    """A timestamp by which the picture in `packet`, just taken from the queue, has left the screen."""
    if packet.pts is None or len(packets.queue) < LOOKAHEAD:
        return None
    ahead = (other.pts for other in islice(packets.queue, LOOKAHEAD) if not other.is_discard)
    return min((pts for pts in ahead if pts is not None and pts > packet.pts), default=None)


def drop_until_keyframe(packets: Packets) -> None:
    """A recording may begin in the middle of a group of pictures, which no player can show."""
    index = 0
    while packets.queued_bytes < _MAX_QUEUED_BYTES and packets.fill(index + 1):
        if packets.queue[index].is_keyframe:
            _drop(packets, index)
            return
        index += 1


def drop_until(packets: Packets, timestamp: Fraction) -> int | None:
    """Drop packets up to the last keyframe at or before `timestamp`, and return that keyframe's pts.

    Reading packets is cheap beside decoding them and, unlike a seek, relies on no index.
    """
    codec = packets.stream.codec_context.codec
    if not (codec.intra_only or codec.canonical_name in _RESTARTABLE):
        return None
    landed = None
    while (index := _last_keyframe(packets, timestamp)) and _stands_alone(packets.queue[index], packets):
        _drop(packets, index)
        landed = packets.queue[0].pts
    return landed


def _last_keyframe(packets: Packets, timestamp: Fraction) -> int:
    """Its place in the queue, reading ahead as far as memory allows. 0 if there is none further on."""
    found = index = 0
    while index < len(packets.queue) or (
        packets.queued_bytes < _MAX_QUEUED_BYTES and packets.fill(index + 1)
    ):
        packet = packets.queue[index]
        if packet.pts is None or packet.pts > timestamp:
            break
        # The last picture is no place to land: its duration may have to come from the one before.
        if packet.is_keyframe and not packet.is_discard and packets.fill(index + 2):
            found = index
        if packet.has_sidedata("new_extradata"):  # the decoder must see this one
            break
        index += 1
    return found


def _stands_alone(packet: av.Packet, packets: Packets) -> bool:
    """Containers also flag gradual refreshes as keyframes. A true one decodes by itself."""
    decoder = packets.stream.codec_context
    if decoder.codec.intra_only:
        return True
    trial = av.CodecContext.create(decoder.name, "r")
    assert isinstance(trial, av.VideoCodecContext)
    trial.extradata = decoder.extradata
    trial.thread_count = 1
    try:
        frames = trial.decode(packet) + trial.decode(None)
    except av.FFmpegError:
        return False
    return len(frames) == 1 and frames[0].pict_type == PictureType.I and not frames[0].is_corrupt


def _drop(packets: Packets, count: int) -> None:
    for _ in range(count):
        packets.pop()

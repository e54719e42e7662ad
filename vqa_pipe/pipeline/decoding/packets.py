"""A container's video packets, on one unbroken timeline, with a queue to look ahead in."""

from bisect import bisect_right
from collections import deque
from fractions import Fraction
from typing import IO

import av
from av.container import InputContainer
from av.stream import Disposition

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding import limits
from vqa_pipe.pipeline.decoding.identity import Progress

# Formats that hold their own pictures. Playlists (HLS, DASH, concat, SDP) name other files and URLs, and
# FFmpeg would also play a text file as a terminal animation.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,nut,rm,dv,gxf,wtv,swf,dhav,bink,smk,flic,nsv,nuv,"
    "ivf,yuv4mpegpipe,h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,vc1,dirac,dnxhd,mjpeg,mpjpeg,"
    "gif,gif_pipe,apng,webp_anim,jpeg_pipe,png_pipe,webp_pipe,mp3,aac,ac3,flac,wav,aiff,caf,amr"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_BREAK_SECONDS = 10  # FFmpeg's own threshold for a discontinuity


class Packets:
    def __init__(self, file: IO[bytes], name: str, progress: Progress) -> None:
        self._name = name
        self._progress = progress
        self.container = _open(file, name)
        try:
            self.stream = _main_stream(self.container, name)
        except VideoError:
            self.close()
            raise
        self.time_base = as_fraction(self.stream.time_base) or Fraction(1, 90000)
        self.queue: deque[av.Packet] = deque()
        self.queued_bytes = 0
        self.all_timed = True  # every packet so far has a presentation timestamp
        self.reordered = False  # ...and some come before an earlier packet's
        self.cut_short = False  # the latest packet is incomplete
        self._demuxer = self.container.demux(self.stream)
        self._may_break = bool(self.container.format.flags & av.format.Flags.ts_discont.value)
        self._shifts = [(-(2**63), 0)]  # from which timestamp each shift applies
        self._flags: deque[bool] = deque(maxlen=4)
        self._last_dts: int | None = None
        self._latest: tuple[int, int] | None = None  # the greatest pts so far, and its duration

    def fill(self, count: int) -> bool:
        """Read ahead until `count` packets are queued. False if the file ends first."""
        while len(self.queue) < count:
            packet = next(self._demuxer, None)
            if packet is None:
                return False
            self._progress()
            if packet.size:
                self._admit(packet)
        return True

    def pop(self) -> av.Packet:
        packet = self.queue.popleft()
        self.queued_bytes -= packet.size
        return packet

    def source_time(self, timestamp: int) -> float:
        """Seconds by the file's own clock, as it was before any break was closed."""
        _, shift = self._shifts[bisect_right(self._shifts, timestamp, key=lambda entry: entry[0]) - 1]
        return float((timestamp - shift) * self.time_base)

    def close(self) -> None:
        self.container.close()

    def _admit(self, packet: av.Packet) -> None:
        self.cut_short = packet.is_corrupt
        if self._may_break:
            self._mend(packet)
        if packet.pts is None:
            self.all_timed = False
        elif self._latest is None or packet.pts >= self._latest[0]:
            self._latest = (packet.pts, packet.duration or 1)
        else:
            self.reordered = True
        self.queue.append(packet)
        self.queued_bytes += packet.size

    def _mend(self, packet: av.Packet) -> None:
        """Where broadcast recordings are joined, clocks and counters restart. A player carries straight on.

        FFmpeg flags a packet near any jump in the counters. That is damage only if pictures are missing too.
        """
        self._flags.append(packet.is_corrupt)
        packet.is_corrupt = False
        if packet.dts is not None and packet.pts is not None:
            if self._latest and self._last_dts is not None:
                step = packet.dts - self._last_dts
                if not 0 <= step * self.time_base <= _BREAK_SECONDS:
                    resume = sum(self._latest)
                    self._shifts.append((resume, resume - packet.pts))
                elif any(self._flags) and not packet.is_keyframe:
                    packet.is_corrupt = step > 1.5 * self._latest[1]
            self._last_dts = packet.dts
        _, shift = self._shifts[-1]
        if packet.pts is not None:
            packet.pts += shift
        if packet.dts is not None:
            packet.dts += shift


def check_length(file: IO[bytes], name: str, start: Fraction, progress: Progress) -> None:
    """Refuse a video that runs on too long after `start`, by its timestamps and without decoding it."""
    packets = Packets(file, name, progress)
    try:
        first = None
        while packets.fill(1):
            if (pts := packets.pop().pts) is not None:
                first = pts if first is None else first
                limits.check_duration(name, (pts - first) * packets.time_base - start)
    finally:
        packets.close()


def as_fraction(ratio: av.AVRational | Fraction | None) -> Fraction | None:
    """None for FFmpeg's several ways to say "unknown"."""
    if ratio is None or ratio.numerator <= 0 or ratio.denominator <= 0:
        return None
    return Fraction(ratio.numerator, ratio.denominator)


def _open(file: IO[bytes], name: str) -> InputContainer:
    file.seek(0)
    try:
        return av.open(file, "r", container_options=_OPTIONS)
    except av.FFmpegError:
        raise VideoError("not a video", f"{name} is not in a video format that can be read") from None


def _main_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The first default video stream, or else the first. Cover art is not video."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise VideoError("no video", f"{name} has no video stream")
    stream = max(streams, key=lambda s: bool(s.disposition & Disposition.default))
    if stream.codec_context is None:
        raise VideoError("unsupported codec", f"{name} is in a codec that this build of FFmpeg lacks")
    return stream

"""A video file as a reel of timed pictures."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import IO

import av

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding import limits, shortcuts, truncation
from vqa_pipe.pipeline.decoding.clock import Clock
from vqa_pipe.pipeline.decoding.identity import Progress
from vqa_pipe.pipeline.decoding.packets import Packets, as_fraction, check_length
from vqa_pipe.pipeline.decoding.reel import Shown
from vqa_pipe.pipeline.decoding.rendering import Renderer
from vqa_pipe.pipeline.decoding.schedule import Sweep


class VideoReel:
    def __init__(self, file: IO[bytes], name: str, sweep: Sweep, threads: int, progress: Progress) -> None:
        self._name = name
        self._sweep = sweep
        self._packets = Packets(file, name, progress)
        try:
            with self._demuxing():
                self._check_header(file, progress)
                shortcuts.drop_until_keyframe(self._packets)
                self._packets.fill(shortcuts.LOOKAHEAD)
        except BaseException:
            self._packets.close()
            raise
        self._decoder = self._packets.stream.codec_context
        self._decoder.thread_count = threads
        self._decoder.thread_type = "AUTO"
        self._decoder.options = {"max_pixels": str(limits.MAX_PIXELS)}
        self._clock = Clock(self._packets, name)
        self.clock, self.slack = self._clock.name, self._clock.slack
        self._renderer = Renderer(name, threads)
        self._decoded: deque[Shown] = deque()
        self._drained = False
        self._skips_frames = shortcuts.can_skip_frames(self._decoder)
        self._resume_pts: int | None = None
        self._damage: VideoError | None = None
        self._frames_since_damage = 0
        # A container's pixel aspect overrides the bitstream's, which may change along with the frame size.
        declared = as_fraction(self._packets.stream.sample_aspect_ratio)
        self._forced_aspect = declared if declared != as_fraction(self._decoder.sample_aspect_ratio) else None
        self._aspects: dict[tuple[int, int], Fraction | None] = {}

    def read(self) -> Shown | None:
        while not self._decoded and not self._drained:
            self._decode(self._next_packet())
        if self._clock.origin is None:
            raise self._damage or VideoError("no video", f"{self._name} has no picture that can be shown")
        return self._decoded.popleft() if self._decoded else None

    def skip_to(self, time: Fraction) -> None:
        if (origin := self._trusted_origin()) is None:
            return
        with self._demuxing():
            landed = shortcuts.drop_until(self._packets, (origin + time) / self._packets.time_base)
        if landed is not None:
            self._decoder.flush_buffers()
            self._decoded.clear()
            self._resume_pts, self._damage = landed, None

    def close(self) -> None:
        # Idle frame threads need nothing from the interpreter when the decoder is freed.
        if self._decoder.is_open:
            self._decoder.flush_buffers()
        self._packets.close()

    def _check_header(self, file: IO[bytes], progress: Progress) -> None:
        stream = self._packets.stream
        if stream.codec_context.width and stream.codec_context.height:
            limits.check_size(self._name, stream.codec_context.height, stream.codec_context.width)
        position = file.tell()
        truncation.check_index(file, self._name, stream)
        # Headers lie, so a long duration there only prompts a look at the timestamps.
        last = self._sweep.clips[-1]
        claimed = Fraction(self._packets.container.duration or 0, av.time_base)
        if min(claimed, last.end) - last.start > limits.MAX_HOURS * 3600 and len(self._sweep.clips) == 1:
            check_length(file, self._name, last.start, progress)
        file.seek(position)

    def _next_packet(self) -> av.Packet | None:
        with self._demuxing():
            self._packets.fill(shortcuts.LOOKAHEAD + 1)
        if not self._packets.queue:
            return None
        if self._packets.cut_short and len(self._packets.queue) == 1:
            raise VideoError("truncated", f"{self._name} ends in the middle of a picture")
        return self._packets.pop()

    def _decode(self, packet: av.Packet | None) -> None:
        self._drained = packet is None
        self._decoder.skip_frame = "NONREF" if packet is not None and self._unwanted(packet) else "DEFAULT"
        if packet is not None and packet.is_corrupt:
            self._note_damage()
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            return
        self._aspects[self._decoder.height, self._decoder.width] = as_fraction(
            self._decoder.sample_aspect_ratio
        )
        for frame in frames:
            # In an open group, pictures shown before the keyframe refer to ones that were dropped.
            if self._resume_pts is None or frame.pts is None or frame.pts >= self._resume_pts:
                self._resume_pts = None
                self._decoded.append(self._show(frame))

    def _show(self, frame: av.VideoFrame) -> Shown:
        if frame.interlaced_frame:  # its packets may be single fields, which replace no picture
            self._skips_frames = False
        self._frames_since_damage += 1
        if frame.is_corrupt:
            self._note_damage()
        elif frame.key_frame and self._frames_since_damage > self._decoder.reorder_depth:
            self._damage = None
        aspect = self._forced_aspect or self._aspects.get((frame.height, frame.width)) or Fraction(1)
        return Shown(*self._clock.place(frame), partial(self._renderer.draw, frame, aspect), self._damage)

    def _note_damage(self) -> None:
        """Every picture up to the next keyframe may be predicted from the damaged one."""
        self._frames_since_damage = 0
        if self._packets.queue:
            self._damage = VideoError("corrupt", f"{self._name} has pictures that cannot be decoded")
        else:
            self._damage = self._damage or VideoError("truncated", f"{self._name} ends in a broken picture")

    def _unwanted(self, packet: av.Packet) -> bool:
        """Whether no row falls while this packet's picture is on screen."""
        if not self._skips_frames or packet.pts is None or (origin := self._trusted_origin()) is None:
            return False
        replaced = shortcuts.replaced_at(packet, self._packets)
        if replaced is None:
            return False
        unit, zero = self._packets.time_base, origin + self.slack
        return self._sweep.first_from(packet.pts * unit - zero) >= replaced * unit - zero

    def _trusted_origin(self) -> Fraction | None:
        """The first picture's time, once packets' timestamps are known to be those of their pictures."""
        # Some muxers write decoding order in place of display order.
        in_display_order = self._packets.reordered or not self._decoder.reorder_depth
        trusted = self.clock == "timestamps" and self._packets.all_timed and in_display_order
        return self._clock.origin if trusted else None

    @contextmanager
    def _demuxing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise VideoError("corrupt", f"{self._name} cannot be read through: {error.strerror}") from None

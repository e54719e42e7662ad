"""Containers that declare more bytes than exist. FFmpeg plays most of them up to the cut, in silence."""

import os
from collections.abc import Callable
from typing import IO

import av

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding.identity import Progress

_Read = Callable[[int, int], bytes]  # offset and count

_ATOMS = {b"ftyp", b"styp", b"moov", b"mdat", b"moof", b"sidx", b"mfra", b"free", b"skip", b"wide"}
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_TS_LAYOUTS = ((188, 0), (192, 4), (204, 0))  # packet size, and where its sync byte is


class _BrokenChain(Exception):
    """An element is not where the one before says that it is."""


def check_container(file: IO[bytes], name: str, progress: Progress) -> None:
    def read(offset: int, count: int) -> bytes:
        progress()
        file.seek(offset)
        return file.read(count)

    size = file.seek(0, os.SEEK_END)
    if size == 0:
        raise VideoError("truncated", f"{name} is empty")
    head = read(0, 1024)
    try:
        if head[4:8] in _ATOMS:
            whole = _mp4_is_whole(read, size)
        elif head.startswith(_EBML):
            whole = _matroska_is_whole(read, size)
        elif head.startswith(b"RIFF") and head[8:12] == b"AVI ":
            whole = _avi_is_whole(read, size)
        elif head.startswith((b"GIF87a", b"GIF89a")):
            whole = _gif_is_whole(read, size)
        else:
            whole = _transport_stream_is_whole(head, size)
    except _BrokenChain as error:
        raise VideoError("corrupt", f"{name} is damaged at byte {error.args[0]:,}") from None
    if not whole:
        raise _truncated(name, size)


def check_index(file: IO[bytes], name: str, stream: av.VideoStream) -> None:
    """An MP4 need not state the size of its data, but its index says where the last picture ends."""
    size, entries = file.seek(0, os.SEEK_END), stream.index_entries
    if "mp4" in stream.container.format.name and len(entries):
        last = entries[len(entries) - 1]
        if last.pos + last.size > size:
            raise _truncated(name, size)


def _truncated(name: str, size: int) -> VideoError:
    return VideoError("truncated", f"{name} ends after {size:,} bytes, before its container does")


def _mp4_is_whole(read: _Read, size: int) -> bool:
    offset, kinds = 0, []
    while offset + 8 <= size:
        header = read(offset, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:].ljust(8, b"\xff"))
        if offset + length > size and kind in _ATOMS:
            return False
        kinds.append(kind)
        if length < 8:  # 0 means "to the end"; cameras also append data of their own
            break
        offset += length
    return (b"moov" in kinds or b"meta" in kinds or b"styp" in kinds) and kinds[-1] != b"moof"


def _matroska_is_whole(read: _Read, size: int) -> bool:
    """Walks every block, because live recordings state no size for their segment or clusters."""
    offset, end = 0, None
    while offset < (end or size):
        header = read(offset, 12).ljust(12, b"\x80")
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header[id_bytes].bit_length()
        if id_bytes > 4 or size_bytes > 8:
            raise _BrokenChain(offset)
        unknown = (1 << 7 * size_bytes) - 1
        length = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown
        body = offset + id_bytes + size_bytes
        if body + (0 if length == unknown else length) > size:
            if end is None:
                return False
            raise _BrokenChain(offset)
        if header.startswith(_SEGMENT) and length not in (0, unknown):
            end = body + length
        offset = body if header.startswith((_SEGMENT, _CLUSTER)) else body + length
    return True


def _avi_is_whole(read: _Read, size: int) -> bool:
    offset = 0
    while (header := read(offset, 8)).startswith(b"RIFF"):  # files over 1 GB are a chain of these
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # written to a pipe
            break
        if offset + 8 + length > size:
            return False
        offset += 8 + length + length % 2
    return True


def _gif_is_whole(read: _Read, size: int) -> bool:
    def palette_bytes(flags: bytes) -> int:
        return 6 << (flags[0] & 7) if flags and flags[0] & 0x80 else 0

    offset = 13 + palette_bytes(read(10, 1))
    while (marker := read(offset, 1)) in (b"!", b","):
        offset += 2 if marker == b"!" else 11 + palette_bytes(read(offset + 9, 1))
        while length := int.from_bytes(read(offset, 1)):
            offset += 1 + length
        offset += 1
    return offset < size


def _transport_stream_is_whole(head: bytes, size: int) -> bool:
    """True for anything that is not a transport stream."""
    for stride, sync in _TS_LAYOUTS:
        marks = head[sync::stride]
        if len(marks) > 1 and set(marks) == {0x47}:
            return size % stride == 0
    return True

"""Objects over a socket. An array's bytes go straight from its memory into the receiver's."""

import pickle
import socket
import struct
from enum import Enum, auto
from typing import Any

import numpy as np

_HEADER = struct.Struct("<QQ")  # the pickle's length, and the array's


class Signal(Enum):
    WORKING = auto()  # child to parent: there is no row yet, but there is progress
    CANCEL = auto()  # parent to child, and back once nothing more of that job will follow


def send(channel: socket.socket, item: object) -> None:
    """`item` holds at most one array."""
    arrays: list[pickle.PickleBuffer] = []
    body = pickle.dumps(item, protocol=5, buffer_callback=arrays.append)
    (pixels,) = [array.raw() for array in arrays] or [memoryview(b"")]
    channel.sendall(_HEADER.pack(len(body), len(pixels)) + body)
    if pixels:
        channel.sendall(pixels)


def receive(channel: socket.socket) -> Any:
    """Raises EOFError if the other end has gone, and TimeoutError after the socket's timeout of silence."""
    body_bytes, pixel_bytes = _HEADER.unpack(_read(channel, _HEADER.size))
    body = _read(channel, body_bytes)
    return pickle.loads(body, buffers=[_read(channel, pixel_bytes)])


def _read(channel: socket.socket, count: int) -> memoryview:
    buffer = np.empty(count, np.uint8).data
    filled = 0
    while filled < count:
        received = channel.recv_into(buffer[filled:])
        if not received:
            raise EOFError
        filled += received
    return buffer

"""The decoder process: takes orders from its parent and sends back pictures, until the parent goes."""

import fcntl
import os
import resource
import select
import signal
import socket
import sys
import time
from contextlib import closing, suppress

from vqa_pipe.pipeline.decoding import wire
from vqa_pipe.pipeline.decoding.messages import Order
from vqa_pipe.pipeline.decoding.wire import Signal

_BEAT_SECONDS = 0.05


class _Cancelled(BaseException):
    """Not an `Exception`, so that it is never taken for a fault of the video."""


class _Parent:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._last_heard = time.monotonic()
        self._requests = select.poll()
        self._requests.register(channel, select.POLLIN)

    def tell(self, item: object) -> None:
        if self._requests.poll(0):  # during a job, the parent only ever cancels or goes
            raise _Cancelled
        try:
            wire.send(self._channel, item)
        except OSError:
            raise _Cancelled from None
        self._last_heard = time.monotonic()

    def reassure(self) -> None:
        if time.monotonic() - self._last_heard > _BEAT_SECONDS:
            self.tell(Signal.WORKING)


def main(descriptor: int, threads: int) -> None:
    _die_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # batch systems signal a whole job, and that is no crash
        signal.signal(stop, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dirty corpus must not fill the disk with cores
    with socket.socket(fileno=descriptor) as channel, suppress(EOFError, ConnectionError):
        channel.setblocking(True)
        from vqa_pipe.pipeline.decoding.sampling import decode  # slow, so after `_die_with_parent`

        parent = _Parent(channel)
        wire.send(channel, Signal.WORKING)
        while True:
            request: list[Order] | Signal = wire.receive(channel)
            if isinstance(request, Signal):
                wire.send(channel, request)
                continue
            with suppress(_Cancelled), closing(decode(request, threads, parent.reassure)) as messages:
                for message in messages:
                    parent.tell(message)


def _die_with_parent() -> None:
    """Have the kernel kill us when stdin, a pipe that the parent never writes to, closes.

    That works even while native code spins. PR_SET_PDEATHSIG would not do: it fires when the thread that
    started us ends. Without Linux, we notice at the next message.
    """
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)

"""A decoder in a child process, so that a video that crashes or hangs native code fails alone."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import vqa_pipe
from vqa_pipe.errors import VideoError
from vqa_pipe.manifests.locations import redact
from vqa_pipe.pipeline.decoding import wire
from vqa_pipe.pipeline.decoding.messages import Failed, Message, Order, Picture
from vqa_pipe.pipeline.decoding.schedule import in_reading_order
from vqa_pipe.pipeline.decoding.wire import Signal

# Loads this very copy of the package, without putting the folder around it on the child's path.
_BOOTSTRAP = """
import importlib.machinery, importlib.util, sys
spec = importlib.machinery.PathFinder.find_spec("vqa_pipe", [sys.argv[1]])
sys.modules["vqa_pipe"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
from vqa_pipe.pipeline.decoding.child import main
main(int(sys.argv[2]), int(sys.argv[3]))
"""
_START_SECONDS = 120  # the imports are no video's fault, however short the timeout
_CANCEL_SECONDS = 1  # about the cost of a new child
_BUFFER_BYTES = 4 << 20


class _Child:
    def __init__(self, threads: int) -> None:
        self.channel, far_end = socket.socketpair()
        self.started = False
        root = Path(vqa_pipe.__file__).parent.parent
        # A relative entry would bring the working folder back, which -P leaves out.
        search_path = [entry for entry in os.getenv("PYTHONPATH", "").split(os.pathsep) if entry[:1] == "/"]
        with far_end:
            with suppress(OSError):
                far_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, root, str(far_end.fileno()), str(threads)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path), "OPENBLAS_NUM_THREADS": "1"},
            )
        # Only this closes the socket, so that no thread can be left reading a number that was reused.
        weakref.finalize(self, _release, self.process, self.channel)

    def kill(self) -> None:
        _kill(self.process)
        with suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)


def _kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(subprocess.TimeoutExpired):  # a read from a dead network disk outlasts even SIGKILL
        process.wait(5)


def _release(process: subprocess.Popen[bytes], channel: socket.socket) -> None:
    _kill(process)
    channel.close()
    if process.stdin:
        process.stdin.close()


class DecoderProcess:
    """One long-lived child, replaced when it dies. One thread decodes at a time; any may `close`."""

    def __init__(self, threads: int = 1, timeout_seconds: float = 120) -> None:
        self._threads = threads
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._closed = False
        self._job: deque[Order] = deque()  # the orders that the child has yet to answer
        self._child = _Child(threads)

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def decode(self, orders: Sequence[Order]) -> Generator[Message, None, None]:
        """Answer the orders, which share one `clip.path`. The child waits while the caller is busy."""
        self._cancel()
        job = self._job = deque(in_reading_order(orders))
        try:
            while job and not self._closed:
                try:
                    yield from self._exchange(job)
                except (EOFError, OSError) as error:
                    if self._closed:
                        return
                    clip = job.popleft().clip
                    failure = self._explain(error, redact(clip.path))
                    self._replace_child()
                    yield Failed(clip, failure)
        except GeneratorExit:
            if self._job is job:
                self._cancel()
            raise
        except BaseException:
            self._child.kill()  # half a message may have been read
            job.clear()
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, job: deque[Order]) -> Generator[Message, None, None]:
        if self._child.process.poll() is not None:  # it died while idle, which is no video's fault
            self._replace_child()
        child = self._child
        if not child.started:
            child.channel.settimeout(_START_SECONDS)
            wire.receive(child.channel)
            child.started = True
        child.channel.settimeout(self._timeout_seconds)
        wire.send(child.channel, list(job))
        while job and not self._closed:
            message = wire.receive(child.channel)
            if message is not Signal.WORKING:
                if not isinstance(message, Picture):
                    job.popleft()
                yield message

    def _cancel(self) -> None:
        """Bring the child back to idle, or replace it if that takes long."""
        unfinished = bool(self._job)
        self._job.clear()
        if not unfinished or not self._child.started or self._closed:
            return
        channel, deadline = self._child.channel, time.monotonic() + _CANCEL_SECONDS
        idle = False
        try:
            with suppress(EOFError, OSError):
                channel.settimeout(_CANCEL_SECONDS)
                wire.send(channel, Signal.CANCEL)
                while not idle and time.monotonic() < deadline:
                    idle = wire.receive(channel) is Signal.CANCEL
        finally:
            if not idle:
                self._replace_child()

    def _replace_child(self) -> None:
        with self._lock:
            self._child.kill()
            if not self._closed:
                self._child = _Child(self._threads)

    def _explain(self, error: Exception, name: str) -> VideoError:
        if isinstance(error, TimeoutError):
            return VideoError("timed out", f"{name} made no progress for {self._timeout_seconds:g} s")
        with suppress(subprocess.TimeoutExpired):
            self._child.process.wait(1)
        code = self._child.process.returncode
        how = signal.strsignal(-code) if code and code < 0 else f"exit status {code}"
        return VideoError("crashed", f"the decoder died on {name} ({how})")

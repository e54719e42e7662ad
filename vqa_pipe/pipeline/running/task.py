"""The contract between a stage and the runner. One task body serves threads and clusters alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from vqa_pipe.pipeline.store.folder import Folder

MAX_PART_BYTES = 1 << 30


class Job(Protocol):
    """The least that a task takes on: one recording, or one video."""

    @property
    def video_ids(self) -> list[str]: ...

    @property
    def size(self) -> float:
        """Any measure that grows with the work."""


J = TypeVar("J", bound=Job)


class Flag(Protocol):
    def is_set(self) -> bool: ...


@dataclass
class Tally:
    """What tasks did. No features travel in it."""

    done: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # why, by video
    video_seconds: float = 0.0
    bytes: int = 0
    busy_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by activity
    devices: set[str] = field(default_factory=set)

    def add(self, other: "Tally") -> None:
        self.done += other.done
        self.failed |= other.failed
        self.video_seconds += other.video_seconds
        self.bytes += other.bytes
        for activity, seconds in other.busy_seconds.items():
            self.busy_seconds[activity] += seconds
        self.devices |= other.devices

    @contextmanager
    def timing(self, activity: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.busy_seconds[activity] += time.perf_counter() - began


@dataclass
class Turn:
    """One task's stay on a worker."""

    seconds: float  # after this long, it commits and hands back the jobs that it has not begun
    threads: int | None  # the cores that it may count on; None for all
    stop: Flag  # once set, it commits what is finished and returns
    advance: Callable[[int, float, int], None]  # reports videos finished, their size, and pictures
    taken: int = 0  # how many of its jobs it has seen through

    def share_of(self, jobs: list[J], bytes_written: Callable[[], int]) -> Iterator[J]:
        """The jobs in order, until the part is due."""
        due = time.monotonic() + self.seconds
        for job in jobs:
            yield job
            self.taken += 1
            self.advance(len(job.video_ids), job.size, 0)
            if time.monotonic() > due or bytes_written() > MAX_PART_BYTES or self.stop.is_set():
                return


class Task(Protocol[J]):
    """Small enough to send to a worker. Each call writes at most one part of each stream."""

    @property
    def folder(self) -> Folder: ...

    def __call__(self, jobs: list[J], turn: Turn) -> Tally: ...

    def give_up(self, job: J) -> Tally:
        """Record that the job kills every worker that takes it."""

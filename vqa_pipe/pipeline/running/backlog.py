"""The jobs that are left, dealt out in shares of similar work."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from vqa_pipe.pipeline.running.task import J, Tally

MAX_JOBS_PER_TASK = 5000
# A part stays open for half as long as the run has lasted, within these bounds. So an early kill loses
# little, and a long run makes few files.
LEAST_PART_SECONDS = 5.0
MOST_PART_SECONDS = 300.0


@dataclass(frozen=True)
class Progress:
    videos: int
    total_videos: int
    pictures: int
    fraction: float  # of the work
    seconds: float


class Backlog(Generic[J]):
    """Largest jobs go first and shares shrink towards the end, so that all lanes finish together.

    A job's work is its size plus the mean size: halfway between counting bytes and counting jobs.
    """

    def __init__(self, jobs: Sequence[J], on_progress: Callable[[Progress], None] | None) -> None:
        self.tally = Tally()
        self._jobs = deque(sorted(jobs, key=lambda job: -job.size))
        self._total_size = sum(job.size for job in jobs)
        self._total_videos = sum(len(job.video_ids) for job in jobs)
        self._overhead = self._total_size / len(jobs) or 1.0
        self._work_left = self._work(jobs)
        self._work_per_second = 0.0
        self._videos = self._pictures = 0
        self._size = 0.0
        self._on_progress = on_progress
        self._began = time.monotonic()
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._jobs)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def part_seconds(self) -> float:
        return min(max(self.seconds / 2, LEAST_PART_SECONDS), MOST_PART_SECONDS)

    def take(self, lanes: int) -> list[J]:
        with self._lock:
            share = max(self._work_left / (2 * lanes), self._work_per_second * LEAST_PART_SECONDS)
            share = min(share, self._work_left / lanes) if len(self._jobs) <= 2 * lanes else share
            jobs: list[J] = []
            while self._jobs and share > 0 and len(jobs) < MAX_JOBS_PER_TASK:
                jobs.append(self._jobs.popleft())
                share -= self._work(jobs[-1:])
            self._work_left = max(self._work_left - self._work(jobs), self._overhead)
            return jobs

    def settle(self, jobs: list[J], taken: int, seconds: float, tally: Tally) -> None:
        """A task has returned, having seen the first `taken` of its jobs through."""
        with self._lock:
            self.tally.add(tally)
            self._jobs.extendleft(reversed(jobs[taken:]))
            self._work_left += self._work(jobs[taken:])
            self._work_per_second = self._work(jobs[:taken]) / seconds if seconds else 0.0

    def advance(self, videos: int, size: float, pictures: int) -> None:
        with self._lock:
            self._videos = min(self._videos + videos, self._total_videos)  # a lost worker's are done twice
            self._size += size
            self._pictures += pictures
            if self._on_progress:
                by_count = self._videos / self._total_videos
                by_size = min(self._size / self._total_size, 1) if self._total_size else by_count
                fraction = (by_count + by_size) / 2
                self._on_progress(
                    Progress(self._videos, self._total_videos, self._pictures, fraction, self.seconds)
                )

    def _work(self, jobs: Sequence[J]) -> float:
        return sum(job.size for job in jobs) + self._overhead * len(jobs)

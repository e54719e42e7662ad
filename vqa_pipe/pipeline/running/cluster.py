"""Tasks on a `dask.distributed` cluster, never more at once than its workers have lanes."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Generic

from distributed import Client, Event, Future, KilledWorker, get_client, get_worker, wait

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.locations import redact
from vqa_pipe.pipeline.running.backlog import Backlog
from vqa_pipe.pipeline.running.task import J, Tally, Task, Turn
from vqa_pipe.pipeline.store.nodes import find_store

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
CONNECT_SECONDS = 10
STOP_SECONDS = 30


def run_on_cluster(task: Task[J], backlog: Backlog[J], address: str, lanes_for: Callable[[int], int]) -> None:
    """`lanes_for` says how many tasks a worker with so many threads should run at once."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VqaPipeError(f"cannot reach a dask scheduler at {redact(f'{address}: {error}')}") from None
    with client:
        window = _Window(client, task, backlog)
        try:
            window.run(lanes_for)
        except (OSError, CancelledError) as error:
            raise VqaPipeError(f"lost the dask scheduler at {redact(f'{address}: {error}')}") from None
        finally:
            window.stop()


class _Window(Generic[J]):
    def __init__(self, client: Client, task: Task[J], backlog: Backlog[J]) -> None:
        self.client, self.task, self.backlog = client, task, backlog
        self.name = f"vqa-pipe-{uuid.uuid4().hex}"  # of the run's stop event, and of its progress topic
        self.running: dict[Future, list[J]] = {}
        self.suspects: list[list[J]] = []  # shares that hold a job which kills workers
        self.accused: list[J] = []  # dask blames every task on a dead worker, so these get a trial alone
        self.on_trial: Future | None = None
        client.subscribe_topic(self.name, lambda event: backlog.advance(*event[1]))

    def run(self, lanes_for: Callable[[int], int]) -> None:
        had_workers = True
        while self.backlog or self.suspects or self.accused or self.running:
            lanes = sum(min(threads, lanes_for(threads)) for threads in self.client.nthreads().values())
            if had_workers and not lanes:
                log.info("Waiting for a worker to join the cluster")
            had_workers = bool(lanes)
            while len(self.running) < lanes and (self.suspects or self.backlog):
                self._submit(self.suspects.pop() if self.suspects else self.backlog.take(lanes))
            if lanes and self.accused and not self.running:
                self.on_trial = self._submit([self.accused.pop()])
            self._collect(POLL_SECONDS, "FIRST_COMPLETED")

    def _submit(self, jobs: list[J]) -> Future:
        call = _Call(self.task, jobs, self.backlog.part_seconds, self.name)
        future = self.client.submit(call, key=f"vqa-pipe-{uuid.uuid4().hex}")
        self.running[future] = jobs
        return future

    def stop(self) -> None:
        """Let the tasks that are under way commit what they have finished."""
        if self.running and self.client.status == "running":
            with suppress(Exception):  # whatever ended the run is the error to report
                Event(self.name, self.client).set()
                self._collect(STOP_SECONDS, "ALL_COMPLETED")

    def _collect(self, seconds: float, until: str) -> None:
        if not self.running:
            time.sleep(seconds)
            return
        with suppress(TimeoutError), self.client.as_current():
            wait(list(self.running), seconds, until)
        for future in [future for future in self.running if future.done()]:
            jobs = self.running.pop(future)
            try:
                self.backlog.settle(jobs, *future.result())
            except KilledWorker:  # dask has already tried it on several
                if future is self.on_trial:
                    self.backlog.settle(jobs, 1, 0, self.task.give_up(jobs[0]))
                elif len(jobs) == 1:
                    self.accused += jobs
                else:
                    self.suspects += [jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]]


class _Call(Generic[J]):
    """A task and its jobs as one opaque object, so that dask does not search the jobs for keys."""

    def __init__(self, task: Task[J], jobs: list[J], seconds: float, name: str) -> None:
        self.task, self.jobs, self.seconds, self.name = task, jobs, seconds, name

    def __call__(self) -> tuple[int, float, Tally]:
        link = _Link(self.name)
        try:
            find_store(self.task.folder.location)
        except UsageError:
            raise VqaPipeError(
                f"the worker {link.worker.address} does not see the store {self.task.folder}; "
                "name a --store that all workers share"
            ) from None
        turn, began = Turn(self.seconds, link.worker.state.nthreads, link, link.advance), time.monotonic()
        tally = self.task(self.jobs, turn)
        link.report()
        return turn.taken, time.monotonic() - began, tally


class _Link:
    """A task's line to the run. It troubles the scheduler about once a second each way."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.worker = get_worker()
        self._event = Event(name, get_client())
        self._stopped = False
        self._asked = self._reported = time.monotonic()
        self._unreported: list[float] = [0, 0.0, 0]

    def is_set(self) -> bool:
        if not self._stopped and time.monotonic() - self._asked > POLL_SECONDS:
            self._asked = time.monotonic()
            with suppress(OSError):  # without a scheduler, the task still finishes and commits
                self._stopped = self._event.is_set()
        return self._stopped

    def advance(self, *counts: float) -> None:
        self._unreported = [sum(pair) for pair in zip(self._unreported, counts, strict=True)]
        if time.monotonic() - self._reported > POLL_SECONDS:
            self.report()

    def report(self) -> None:
        self.worker.log_event(self.name, self._unreported)
        self._reported, self._unreported = time.monotonic(), [0, 0.0, 0]

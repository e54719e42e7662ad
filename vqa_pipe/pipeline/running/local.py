"""Tasks on dask's threaded scheduler. It opens no port, and needs no main guard in the caller's script."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from vqa_pipe.pipeline.running.backlog import Backlog
from vqa_pipe.pipeline.running.task import J, Task, Turn


def run_locally(task: Task[J], backlog: Backlog[J], lanes: int) -> None:
    from dask.threaded import get

    stop = threading.Event()

    def lane() -> None:
        while not stop.is_set() and (jobs := backlog.take(lanes)):
            turn, began = Turn(backlog.part_seconds, None, stop, backlog.advance), time.monotonic()
            tally = task(jobs, turn)
            backlog.settle(jobs, turn.taken, time.monotonic() - began, tally)

    graph = {f"lane-{number}": (lane,) for number in range(lanes)}
    with ThreadPoolExecutor(lanes) as pool:
        try:
            get(graph, list(graph), pool=pool)
        finally:
            stop.set()  # after Ctrl-C or one lane's error, the pool waits while the others commit

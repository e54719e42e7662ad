"""How an extraction is carried out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from vqa_pipe.errors import UsageError
from vqa_pipe.extras import require
from vqa_pipe.pipeline.running.backlog import Progress

MAX_TIMEOUT = 86_400


@dataclass(frozen=True)
class Execution:
    """None of it changes a recipe."""

    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None  # decoders at once: on this machine, or on each worker of a cluster
    scheduler: str | None = None
    shard: str | None = None
    timeout: float = 120.0  # seconds that a decoder may go without progress
    replace: bool = False
    dry_run: bool = False
    pilot: int | None = None
    on_progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        for name in ("workers", "timeout", "pilot"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"--{name} must be above 0, not {value}")
        if self.timeout > MAX_TIMEOUT:
            raise UsageError(f"--timeout must be at most {MAX_TIMEOUT} seconds, not {self.timeout}")
        if self.scheduler:
            require("distributed", "--scheduler")
        if self.pilot and self.scheduler:
            raise UsageError("--pilot measures the machine that it runs on; leave out --scheduler")


class ExecutionOptions(TypedDict, total=False):
    """`Execution`, as keyword arguments."""

    device: str
    precision: str
    workers: int | None
    scheduler: str | None
    shard: str | None
    timeout: float
    replace: bool
    dry_run: bool
    pilot: int | None
    on_progress: Callable[[Progress], None] | None

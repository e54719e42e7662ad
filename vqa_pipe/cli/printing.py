"""Results go to stdout, and progress to stderr."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from vqa_pipe.manifests.locations import redact
from vqa_pipe.pipeline.running.backlog import Progress

log = logging.getLogger(__name__)

ERASE_LINE = "\r\033[K"
TERMINAL_SECONDS = 0.2
LOG_SECONDS = 15.0
MOST_LISTED = 10
MOST_NAMED = 3


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if _redraws():
            click.echo(ERASE_LINE, err=True, nl=False)
        echo(redact(self.format(record)), err=True)


def start_logging(level: int = logging.INFO) -> None:
    handler, logger = _Stderr(), logging.getLogger("vqa_pipe")
    when = "%(asctime)s %(levelname)s " * (level <= logging.DEBUG)
    handler.setFormatter(logging.Formatter(f"{when}%(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)


def _redraws() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return is_terminal and log.isEnabledFor(logging.INFO)


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None]]:
    """One line that is redrawn on a terminal, and repeated now and then in a log."""
    on_terminal = _redraws()
    shown_at = 0.0

    def show(progress: Progress) -> None:
        nonlocal shown_at
        if progress.seconds - shown_at < (TERMINAL_SECONDS if on_terminal else LOG_SECONDS):
            return
        shown_at = progress.seconds
        count, unit = (progress.pictures, "frames") if progress.pictures else (progress.videos, "videos")
        line = (
            f"{progress.videos:,}/{progress.total_videos:,} videos, {count / progress.seconds:,.1f} {unit}/s"
        )
        if progress.fraction:
            line += f", {duration(progress.seconds * (1 / progress.fraction - 1))} left"
        if on_terminal:
            click.echo(ERASE_LINE + line, err=True, nl=False)
        else:
            log.info("%s", line)

    try:
        yield show
    finally:
        if on_terminal:
            click.echo(ERASE_LINE, err=True, nl=False)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 1000 or unit == "TB":
            break
        count /= 1000
    return f"{count:,.0f} B" if unit == "B" else f"{count:,.1f} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tallied(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in counts.items())


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more


def echo(text: str, *, err: bool = False) -> None:
    """Ids and paths are the user's text: they never reach a terminal as control characters."""
    shown = "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    try:
        click.echo(shown, err=err)
    except UnicodeEncodeError:  # the locale lacks some of the letters
        click.echo(shown.encode("ascii", "backslashreplace").decode(), err=err)


def note(text: str) -> None:
    """To stderr, unless --quiet."""
    log.info("%s", text)


def echo_some(lines: Sequence[str], *, err: bool = False) -> None:
    for line in lines[:MOST_LISTED]:
        echo(f"  {line}", err=err)
    if len(lines) > MOST_LISTED:
        echo(f"  and {len(lines) - MOST_LISTED:,} more", err=err)


def exit_if_failed(failed: Mapping[str, str]) -> None:
    if failed:
        echo(f"{counted(len(failed), 'video')} failed:", err=True)
        echo_some([f"{video_id}: {why}" for video_id, why in sorted(failed.items())], err=True)
        sys.exit(1)

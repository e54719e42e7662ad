"""Results go to stdout, and progress to stderr."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from vqa_pipe.pipeline.running.backlog import Progress

TERMINAL_SECONDS = 0.2
LOG_SECONDS = 15.0
MOST_LISTED = 10
MOST_NAMED = 3


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None]]:
    """One line that is redrawn on a terminal, and repeated now and then in a log."""
    on_terminal = sys.stderr.isatty()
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
        click.echo(f"\r{line}\033[K" if on_terminal else line, err=True, nl=not on_terminal)

    try:
        yield show
    finally:
        if on_terminal:
            click.echo("\r\033[K", err=True, nl=False)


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
    shown = (char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    click.echo("".join(shown), err=err)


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

"""`vqa-pipe status`, `verify` and `gc`."""

import json
import sys
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, duration, echo, echo_some, size


@click.command(epilog=options.examples("status", "status --store other.zarr --json"))
@options.store
@options.as_json
def status(store: str, as_json: bool) -> None:
    """Show what the store holds, and which videos failed."""
    found = vqa_pipe.status(store)
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    videos = found["videos"]
    echo(
        f"{found['store']}: {counted(videos['done'], 'video')} done, {videos['failed']:,} failed, "
        f"{duration(found['hours'] * 3600)} of video, {size(found['bytes'])}"
    )
    if found["lacking_a_stream"]:
        echo(f"  {found['lacking_a_stream']:,} of those that are done lack a stream")
    for name, stream in found["streams"].items():
        echo(f"{name}: {counted(stream['videos'], 'video')}, {size(stream['bytes'])}")
        echo(f"  {_describe_recipe(stream['recipe'])}")
    for cause, failures in found["failures"].items():
        echo(f"Failed, {cause}: {len(failures):,}")
        echo_some([f"{video_id}: {detail}" for video_id, detail in failures.items()])


def _describe_recipe(recipe: dict[str, Any]) -> str:
    shown = {
        name: value for name, value in recipe.items() if name != "kind" and not isinstance(value, list | dict)
    }
    return ", ".join(
        f"{name} {str(value)[: 12 if 'sha256' in name else None]}" for name, value in shown.items()
    )


@click.command(epilog=options.examples("verify --store features.zarr"))
@options.store
def verify(store: str) -> None:
    """Check every committed file's checksum, shapes and values. The next extract repairs what is damaged."""
    verdict = vqa_pipe.verify(store)
    for problem, video_ids in verdict.damaged.items():
        echo(f"{problem}, which affects {counted(len(video_ids), 'video')}:")
        echo("\n".join(f"  {video_id}" for video_id in video_ids))
    if verdict.failed:
        echo(f"{counted(len(verdict.failed), 'video')} failed to extract:")
        echo_some([f"{video_id}: {why}" for video_id, why in verdict.failed.items()])
    if verdict.abandoned:
        echo(f"{counted(len(verdict.abandoned), 'abandoned part')}, which `vqa-pipe gc` removes:")
        echo_some(verdict.abandoned)
    if verdict.damaged:
        echo("The store is damaged. Run the `vqa-pipe extract` that made these streams again, to repair it.")
        sys.exit(1)
    echo("All committed data is intact.")


@click.command(epilog=options.examples("gc --dry-run"))
@options.store
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and change nothing.")
def gc(store: str, dry_run: bool) -> None:
    """Reclaim the space of superseded and abandoned parts. It is safe while other jobs write."""
    found = vqa_pipe.collect_garbage(store, dry_run=dry_run)
    echo(
        f"{'Would remove' if dry_run else 'Removed'} {len(found.superseded):,} superseded and "
        f"{counted(len(found.abandoned), 'abandoned part')}: {size(found.bytes)}"
    )

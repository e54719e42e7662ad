"""`vqa-pipe detect`."""

from typing import TYPE_CHECKING, Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo
from vqa_pipe.cli.values import LOCAL_PATH, NAME_OR_PATH, PATH
from vqa_pipe.manifests.locations import redact

if TYPE_CHECKING:
    from vqa_pipe.manifests.tube import Tube


@click.command(epilog=options.examples("detect run --out tubes.json", "detect run new.mp4 --draw boxes.mp4"))
@click.argument("run", type=LOCAL_PATH)
@click.argument("video", type=NAME_OR_PATH, required=False)
@options.store
@click.option("--out", type=PATH, metavar="FILE", help="Write the tubes as .json, or as AVA's .csv.")
@click.option("--draw", type=PATH, metavar="FILE.mp4", help="Write the video with its boxes drawn in.")
@click.option("--keep", is_flag=True, help="Keep the tubes in the store, and a new file's features too.")
@click.option("--min-score", type=float, help="The weakest tube kept. [default: 0.3]")
@click.option("--first-second", type=int, help="What the CSV calls the video's start: 900 for AVA's cuts.")
@options.device
@options.weights
def detect(**settings: Any) -> None:
    """Find who does what, where and when, with a tuber run.

    VIDEO is an id in the store, or a file. Without it, every stored video is searched. The tubes are listed
    unless --out or --keep takes them.
    """
    count = 0

    def note(video_id: str, tube: "Tube") -> None:
        nonlocal count
        count += 1
        if not (settings["out"] or settings["keep"]):
            echo(f"{video_id}  {tube.start:7.2f} to {tube.end:7.2f} s  {tube.score:4.0%}  {tube.label}")

    videos = vqa_pipe.detect(on_tube=note, **options.given(settings))
    places = [*filter(None, (settings["out"], settings["draw"], settings["keep"] and settings["store"]))]
    written = f"; wrote {' and '.join(places)}" if places else ""
    echo(f"Found {counted(count, 'tube')} in {counted(len(videos), 'video')}{redact(written)}")

"""`vqa-pipe demo`."""

from pathlib import Path

import click

from vqa_pipe.cli import options
from vqa_pipe.cli.ask import describe_answer
from vqa_pipe.cli.printing import echo, exit_if_failed, progress_line
from vqa_pipe.cli.values import LOCAL_PATH, PATH


@click.command(epilog=options.examples("demo", "demo videos/ --out tour"))
@click.argument("videos", type=PATH, required=False)
@click.option(
    "--out", type=LOCAL_PATH, default="vqa-pipe-demo", show_default=True, help="The folder to work in."
)
@options.text_weights
def demo(videos: str | None, out: str) -> None:
    """Extract, segment, train and ask. It runs on the folder VIDEOS, or else on a small generated corpus."""
    from vqa_pipe.demo.tour import demo as run_demo

    with progress_line() as show:
        tour = run_demo(Path(out), videos, show)
    echo(f"The store is {tour.store}, and the run {tour.run}. Its test score is {tour.score:.1f}.")
    for question, answer in tour.answers:
        echo(f"\n{question.video_id}: {question.text}")
        echo(f"  answer    {describe_answer(answer)}")
        echo(f"  expected  {question.answer}")
    exit_if_failed(tour.failed)

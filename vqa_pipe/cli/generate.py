"""`vqa-pipe generate`."""

import itertools
import time

import click

from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, duration, echo, progress_line, tallied
from vqa_pipe.cli.values import LOCAL_PATH
from vqa_pipe.pipeline.running.backlog import Progress


@click.command(epilog=options.examples("generate corpus/ --videos 200"))
@click.argument("folder", type=LOCAL_PATH)
@click.option("--videos", type=int, default=100, show_default=True, help="How many, over the three splits.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same corpus.")
@click.option("--max-events", type=int, help="The most events in a video. [default: 10]")
@click.option("--actions", is_flag=True, help="Render people and their action tubes instead, for tuber.")
def generate(folder: str, videos: int, seed: int, max_events: int | None, actions: bool) -> None:
    """Render egocentric videos, with questions and true events.

    FOLDER must be new or empty. The questions are in Env-QA's format, and multiple-choice ones about
    knowledge are in FOLDER/knowledge.
    """
    from vqa_pipe.synthetic import corpus
    from vqa_pipe.synthetic.actions import generate_actions

    if actions and max_events is not None:
        raise click.UsageError("--max-events does not go with --actions")
    render = generate_actions if actions else corpus.generate
    began, counter = time.monotonic(), itertools.count(1)

    def on_video() -> None:
        done = next(counter)
        show(Progress(done, videos, 0, done / videos, time.monotonic() - began))

    with progress_line() as show:
        more = options.given({"max_events": max_events})
        made = render(folder, videos=videos, seed=seed, on_video=on_video, **more)
    echo(f"Wrote {counted(videos, 'video')} ({duration(made.seconds)}) into {made.videos}")
    if isinstance(made, corpus.Corpus):
        echo(f"Questions: {tallied(made.question_counts)}")
        echo(f"Multiple choice, with facts and subtitles: {made.knowledge_questions:,} in {made.knowledge}")
    else:
        echo(f"Tubes: {tallied(made.tube_counts)} in {made.table}")

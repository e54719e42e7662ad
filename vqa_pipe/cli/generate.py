"""`vqa-pipe generate`."""

import click

from vqa_pipe.cli.printing import counted, duration, echo, tallied


@click.command()
@click.argument("folder")
@click.option("--videos", type=int, default=100, show_default=True, help="How many, over the three splits.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same corpus.")
@click.option("--max-events", type=int, default=10, show_default=True, help="The most events in a video.")
def generate(folder: str, videos: int, seed: int, max_events: int) -> None:
    """Render a corpus of egocentric videos, with questions and true events.

    FOLDER must be new or empty. The questions are in Env-QA's format, and multiple-choice ones about
    knowledge are in FOLDER/knowledge.
    """
    from tqdm import tqdm

    from vqa_pipe.synthetic import corpus

    with tqdm(total=videos, unit="video", leave=False, delay=1, disable=None) as bar:
        made = corpus.generate(folder, videos=videos, seed=seed, max_events=max_events, on_video=bar.update)
    echo(f"Wrote {counted(videos, 'video')} ({duration(made.seconds)}) into {made.videos}")
    echo(f"Questions: {tallied(made.question_counts)}")
    echo(f"Multiple choice, with facts and subtitles: {made.knowledge_questions:,} in {made.knowledge}")

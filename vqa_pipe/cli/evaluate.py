"""`vqa-pipe evaluate`."""

import json
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo


@click.command()
@click.argument("qa")
@click.option("--run", metavar="RUN", help="Score this run's answers.")
@click.option("--predictions", metavar="FILE", help="Score the answers in this file.")
@options.store
@click.option("--split", metavar="train|val|test|all", help="[default: test, or all if QA has no splits]")
@options.device
@options.as_json
def evaluate(as_json: bool, **settings: Any) -> None:
    """Score a run, or a file of predictions, against the answers in QA."""
    result = vqa_pipe.evaluate(**options.given(settings))
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    echo(f"Score {result['score']:.2f} on {counted(result['questions'], 'question')} ({result['split']})")
    for name, part in result.get("by_type", {}).items():
        echo(f"  {part['score']:6.2f}  {name} ({part['questions']:,})")
    if result["unanswered"]:
        echo(
            f"{counted(result['unanswered'], 'question')} had no video or no prediction, and scored as wrong"
        )

"""`vqa-pipe ask`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import echo
from vqa_pipe.cli.train import sources_option
from vqa_pipe.cli.values import LOCAL_PATH, NAME_OR_PATH

if TYPE_CHECKING:
    from vqa_pipe.heads.answering import Answer


@click.command(
    epilog=options.examples(
        'ask run kitchen "what happened after opening the fridge?"',
        'ask run new.mp4 "where is this?" --choice hall --choice garden',
    )
)
@click.argument("run", type=LOCAL_PATH)
@click.argument("video", type=NAME_OR_PATH)
@click.argument("question")
@click.option("--choice", "choices", multiple=True, metavar="TEXT", help="Repeat for each possible answer.")
@sources_option
@options.store
@options.device
@options.weights
@options.as_json
def ask(as_json: bool, **settings: Any) -> None:
    """Answer a question. VIDEO is an id in the store, or a file."""
    answer = vqa_pipe.ask(**options.given(settings))
    if as_json:
        click.echo(json.dumps(asdict(answer), indent=2))
    else:
        echo(describe_answer(answer))
        if knowledge := getattr(answer, "knowledge", ()):
            echo("\n".join(["Knowledge used:", *(f"  {n}. {fact}" for n, fact in enumerate(knowledge, 1))]))


def describe_answer(answer: "Answer") -> str:
    span = f"from {answer.start:.2f} s to {answer.end:.2f} s"
    return f"{answer.text}  (confidence {answer.confidence:.0%}, {span})"

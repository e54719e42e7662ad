"""`vqa-pipe stats`."""

import json
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, echo_some


@click.command(epilog=options.examples("stats qa.csv", "stats nextqa/ --json"))
@options.qa
@options.qa_format
@options.as_json
def stats(qa: str, format: str | None, as_json: bool) -> None:
    """Show question types, lengths, answers, and what guessing scores.

    QA is a table, a dataset's question file, or the dataset's folder.
    """
    result = vqa_pipe.stats(qa, format=format)
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    echo(f"{_sizes(result)} ({result['format']})")
    for split, sizes in result["splits"].items():
        echo(f"  {split}: {_sizes(sizes)}")
    if result["malformed"]:
        echo(f"  {counted(len(result['malformed']), 'malformed row')}")
    echo(f"Question length: {_lengths(result['question_words'])}")
    echo("Types" if result["types_from"] == "dataset" else "Types, by first words")
    typed = sum(result["types"].values())
    echo_some([f"{100 * count / typed:5.1f}%  {name} ({count:,})" for name, count in result["types"].items()])
    if result["answers"]:
        _print_answers(result["answers"])
    if prior := result["blind_prior"]:
        questions = counted(prior["questions"], "question")
        echo(f"Blind prior on {questions} ({prior['scored_on']}); {prior['metric']}")
        echo(f"  {prior['overall']:6.2f}  the commonest answer")
        echo(f"  {prior['per_type']:6.2f}  the commonest answer of each type")


def _sizes(sizes: dict[str, Any]) -> str:
    unknown = f", {sizes['without_answer']:,} without an answer" if sizes["without_answer"] else ""
    return f"{counted(sizes['questions'], 'question')} about {counted(sizes['videos'], 'video')}{unknown}"


def _lengths(words: dict[str, Any]) -> str:
    return f"mean {words['mean']:.1f} words, median {words['median']:g}, longest {words['max']}"


def _print_answers(answers: dict[str, Any]) -> None:
    echo(f"Answer length: {_lengths(answers['words'])}")
    covered = "".join(f"; the top {top} cover {share:.1f}%" for top, share in answers["coverage"].items())
    echo(f"{counted(answers['distinct'], 'distinct answer')}{covered}")
    for answer, share in answers["commonest"].items():
        echo(f"  {share:5.1f}%  {answer}")

"""`vqa-pipe evaluate`."""

import json
from typing import Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo, some
from vqa_pipe.cli.train import sources_option
from vqa_pipe.cli.tube_scores import print_tube_scores
from vqa_pipe.cli.values import LOCAL_PATH, PATH, Name
from vqa_pipe.manifests.datasets import DATASETS

CAVEATS = {
    "missing_video": "Scored as wrong, as the video is not in the store",
    "lacking_stream": "Scored as wrong, as the video lacks a stream that the run reads",
    "used_for_training": "Not a held-out score, as the video was used for training",
    "used_for_early_stopping": "Not a held-out score, as the video was used for early stopping",
}
GROUPS = dict.fromkeys(column for dataset in DATASETS.values() for column in dataset.groups)
SPLIT = Name(lambda: ["train", "val", "test", "all"])
SECTIONS = ("rules", *GROUPS, "type", "role", "events", "room")


@click.command(
    epilog=options.examples("evaluate qa.csv --run run", "evaluate qa.csv --predictions answers.csv --json")
)
@options.qa
@click.option("--run", type=LOCAL_PATH, metavar="RUN", help="Score this run's answers.")
@click.option("--predictions", type=PATH, metavar="FILE", help="Score the answers in this file.")
@options.store
@click.option(
    "--split", type=SPLIT, metavar="train|val|test|all", help="[default: test, or the only split in QA]"
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Also score each value of this column of QA.")
@options.qa_format
@click.option(
    "--save-predictions", type=PATH, metavar="FILE", help="Write the answers there. QA need not have any."
)
@click.option("--seed", type=int, help="For the confidence interval's bootstrap. [default: 0]")
@sources_option
@options.for_tubes
@options.device
@options.text_weights
@options.as_json
def evaluate(as_json: bool, **settings: Any) -> None:
    """Score a run, or a file of predictions, against QA's answers.

    QA is a table, a dataset's question file, or the dataset's folder. Action tubes are scored by mAP.
    """
    result = vqa_pipe.evaluate(**options.given(settings))
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    is_tubes = "frame_map" in result
    if is_tubes:
        print_tube_scores(result)
    elif result["score"] is not None:
        _print_scores(result)
    if "retrieval" in result:
        _print_retrieval(result["retrieval"])
    if "models" in result:
        names = {"regions": "detector"}
        models = ", ".join(f"{names.get(kind, kind)} {model}" for kind, model in result["models"].items())
        echo(f"Head {result['head']}; {models or 'no stored features'}")
    if not is_tubes:
        _print_caveats(result)
    if settings["save_predictions"]:
        echo(f"Saved the predictions to {settings['save_predictions']}")


def _print_scores(result: dict[str, Any]) -> None:
    echo(f"Score {result['score']:.2f} on {counted(result['questions'], 'question')} ({result['split']})")
    interval = result["interval"]
    spread = (
        f"95% interval {interval[0]:.2f} to {interval[1]:.2f}"
        if interval
        else "no interval for one recording"
    )
    echo(f"  {result['metric']}; {spread}")
    if "mean_squared_error" in result:
        echo(f"Mean squared error {result['mean_squared_error']:.2f}")
    titles = {"events": f"number of events, from {' and '.join(result.get('events_from', ()))}"}
    sections = [(titles.get(key, key.replace("_", " ")), result.get(f"by_{key}")) for key in SECTIONS]
    for title, groups in [*sections, *result.get("by", {}).items()]:
        if groups:
            echo(f"By {title}")
            for name, group in groups.items():
                echo(f"  {group['score']:6.2f}  {name or '(empty)'} ({group['questions']:,})")


def _print_retrieval(retrieval: dict[str, Any]) -> None:
    facts, questions = counted(retrieval["facts"], "fact"), counted(retrieval["questions"], "question")
    echo(f"Retrieval among {facts}, for {questions}")
    if retrieval["questions"]:
        recall = ", ".join(f"{share:.1f} at {k}" for k, share in retrieval["recall"].items())
        echo(f"  recall {recall}; median rank {retrieval['median_rank']:g}")
    if absent := retrieval["reason_not_in_base"]:
        echo(f"  left out, as the reason is not in the knowledge base: {counted(absent, 'question')}")


def _print_caveats(result: dict[str, Any]) -> None:
    if result["without_answer"]:
        echo(f"Not scored, as QA gives no answer: {counted(result['without_answer'], 'question')}")
    if "models" not in result and result.get("unanswered"):
        echo(f"Scored as wrong, as there is no prediction: {counted(result['unanswered'], 'question')}")
    for key, caveat in CAVEATS.items():
        if videos := result.get(key, {}).get("videos"):
            echo(f"{caveat}: {counted(result[key]['questions'], 'question')} about {some(videos)}")

"""`vqa-pipe train`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import vqa_pipe
from vqa_pipe.cli import options
from vqa_pipe.cli.printing import echo, note
from vqa_pipe.cli.values import LOCAL_PATH, NAME_OR_PATH, PATH, Commas
from vqa_pipe.heads.settings import HEADS, TUBER, TrainSettings

if TYPE_CHECKING:
    from vqa_pipe.heads.training.epochs import Epoch

DEFAULTS = TrainSettings()

_OPTIONS = (
    options.store,
    options.qa_format,
    click.option("--epochs", type=int, help=f"At most this many. [default: {DEFAULTS.epochs}]"),
    click.option(
        "--patience", type=int, help=f"Stop after this many without gain. [default: {DEFAULTS.patience}]"
    ),
    click.option("--batch-size", type=int, help="[default: from 32 to 128, to suit QA]"),
    click.option("--learning-rate", type=float, help="[default: the head's own]"),
    click.option("--seed", type=int, help=f"[default: {DEFAULTS.seed}]"),
    options.device,
    options.text_weights,
    click.option("--streams", type=Commas(), metavar="KINDS", help="Such as frames,motion. [default: all]"),
    options.pairs("--read", metavar="KIND=NAME", help="Read this stream for a kind."),
    click.option(
        "--word-vectors",
        type=PATH,
        metavar="FILE",
        help="Start from the word vectors in this GloVe text file.",
    ),
    click.option(
        "--sentence-encoder",
        type=NAME_OR_PATH,
        metavar="NAME",
        help="Also read text with this Hugging Face model.",
    ),
    options.pairs("--set", "head_settings", help="A head setting."),
    click.option(
        "--skip-missing", is_flag=True, help="Go on without the questions whose video has no features."
    ),
)


sources_option = options.pairs(
    "--set", "head_settings", help="Give a rock run other knowledge, subtitles, captions or faces."
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `train` and `compare` share."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command(
    epilog=options.examples("train qa.csv --out run", "train qa.csv --out wide --head tsea --set hidden=128")
)
@options.qa
@click.option(
    "--out",
    type=LOCAL_PATH,
    required=True,
    metavar="RUN",
    help="A new folder, or that of a stopped training.",
)
@click.option(
    "--head",
    type=options.HEAD,
    metavar="HEAD",
    help=f"{', '.join(HEADS)}, or a plugin's. [default: {DEFAULTS.head}, or {TUBER} for action tubes]",
)
@training_options
@options.for_tubes
def train(**settings: Any) -> None:
    """Fit a head on the stored features.

    QA is a table of video_id, question and answer, or a dataset's question file or folder. It may hold
    action tubes instead: a tube table, or AVA's, UCF101-24's or JHMDB's annotations.
    """
    record = vqa_pipe.train(on_epoch=print_epoch, **options.given(settings))
    score = record.metrics["validation_score"]
    validation = "" if score is None else f", validation score {score:.1f}"
    echo(f"Saved {settings['out']}: {record.settings.head}, epoch {record.metrics['best_epoch']}{validation}")


def print_epoch(epoch: "Epoch") -> None:
    validation = "" if epoch.validation_score is None else f", validation {epoch.validation_score:.1f}"
    note(f"Epoch {epoch.number}: loss {epoch.loss:.3f}{validation}")

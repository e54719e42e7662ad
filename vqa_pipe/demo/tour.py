"""Extract, segment, train, and ask about videos that training never saw."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vqa_pipe.demo.questions import write_questions
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.answer import Answer
from vqa_pipe.manifests.locations import absolute
from vqa_pipe.manifests.questions import Question, read_questions
from vqa_pipe.pipeline.extraction.stage import extract
from vqa_pipe.pipeline.qa.asking import ask
from vqa_pipe.pipeline.qa.evaluation import evaluate
from vqa_pipe.pipeline.qa.training import train
from vqa_pipe.pipeline.running.backlog import Progress
from vqa_pipe.pipeline.segmentation.stage import segment
from vqa_pipe.pipeline.store.part import digest
from vqa_pipe.pipeline.store.reader import open_store
from vqa_pipe.synthetic.corpus import generate

log = logging.getLogger(__name__)

MARK = ".vqa-pipe-demo"
VIDEOS = 100
MAX_EVENTS = 3
EPOCHS = 25
# Few and clean questions are learnt better with less dropout than Timeline has by default.
HEAD_SETTINGS = {"hidden": 64, "dropout": 0.1, "question_dropout": 0, "feature_dropout": 0.5}
REGIONS_FPS = 0.5  # the detector takes ten times as long as the ResNet


@dataclass(frozen=True)
class Tour:
    store: Path
    run: Path
    score: float
    answers: list[tuple[Question, Answer]]
    failed: dict[str, str]


def demo(out: Path, videos: str | None, on_progress: Callable[[Progress], None] | None = None) -> Tour:
    """Everything is written below `out`. The run is trained afresh each time, but features are reused."""
    _claim(out)
    out /= f"own-{digest(absolute(videos))[:8]}" if videos else "generated"
    store, run, qa = out / "features.zarr", out / "run", out / ("qa.jsonl" if videos else "corpus")
    if not videos and not (qa / "events.json").exists():
        log.info("Generating %d videos of someone handling things, and questions about them", VIDEOS)
        shutil.rmtree(qa, ignore_errors=True)
        generate(qa, videos=VIDEOS, max_events=MAX_EVENTS)

    log.info("Extracting regions and frames into %s", store)
    source = videos or qa / "videos"
    extraction = extract(source, store, preset="light", regions_fps=REGIONS_FPS, on_progress=on_progress)
    if not extraction.done + extraction.already_done:
        raise VqaPipeError(f"every video failed, such as: {next(iter(extraction.failed.values()))}")
    log.info("Cutting events")
    segment(store)
    if videos:
        log.info("Making questions; their answers are model-labelled, by the detector")
        write_questions(open_store(store), qa)

    log.info("Training a head into %s", run)
    shutil.rmtree(run, ignore_errors=True)
    train(qa, run, store, epochs=EPOCHS, head_settings=HEAD_SETTINGS)
    score = evaluate(qa, store, run=run)["score"]
    tests = [question for question in read_questions(qa) if question.split == "test"]
    answers = [(question, ask(run, question.video_id, question.text, store)) for question in _sample(tests)]
    return Tour(store, run, score, answers, extraction.failed)


def _sample(questions: list[Question]) -> list[Question]:
    """One of each type, taken from places along the table so that they ask about different videos."""
    by_type = defaultdict(list)
    for question in questions:
        by_type[question.type or question.text].append(question)
    return [each[len(each) * at // len(by_type)] for at, each in enumerate(by_type.values())]


def _claim(out: Path) -> None:
    """The demo deletes only in a folder that it made."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()) and not (out / MARK).exists():
            raise UsageError(f"{out} holds something else; name a new folder with --out")
        (out / MARK).touch()
    except OSError as error:
        raise VqaPipeError(f"cannot write to {out}: {error.strerror}") from None

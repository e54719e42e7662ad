"""What the report says of a run: its scores beside the blind baseline's, and some of its answers."""

import logging
import random
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.answer import Answer
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.scoring.metrics import question_score
from vqa_pipe.heads.settings import TUBER, TrainSettings
from vqa_pipe.manifests.matching import find_videos
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.questions import read_questions
from vqa_pipe.pipeline.qa.asking import read_qa_run
from vqa_pipe.pipeline.qa.comparing import BASELINE
from vqa_pipe.pipeline.qa.evaluation import evaluate
from vqa_pipe.pipeline.qa.training import train_on
from vqa_pipe.pipeline.store.nodes import Location
from vqa_pipe.pipeline.store.reader import Store

log = logging.getLogger(__name__)

ANSWERS = 12
NO_BASELINE = "none"


class Example(NamedTuple):
    question: Question
    answer: Answer
    score: float  # from 0 to 1


@dataclass
class Run:
    folder: Path
    record: RunRecord
    scores: Mapping[str, Any] | None = None  # as `evaluate` gives them
    baseline: Mapping[str, Any] | None = None  # likewise
    why_no_baseline: str = ""
    examples: list[Example] = field(default_factory=list)

    @property
    def finds_tubes(self) -> bool:
        return self.record.settings.head == TUBER


def add_scores(
    run: Run, qa: str, location: Location, store: Store, baseline: str | None, scoring: dict[str, Any]
) -> None:
    """`store` is the one at `location`, with the run's streams. `scoring` goes to `evaluate`."""
    if baseline not in (None, NO_BASELINE):
        if run.finds_tubes:
            raise UsageError(f"--baseline goes with questions, and the run {run.folder} finds action tubes")
        read_qa_run(Path(str(baseline)))
    log.info("Scoring %s", run.folder)
    run.scores = evaluate(qa, location, run=run.folder, **scoring)
    if run.finds_tubes:
        return
    questions = find_videos(read_questions(qa, scoring["format"]), store)
    scored = [each for each in questions if run.scores["split"] in ("all", each.split)]
    run.examples = _examples(run, scored, store, scoring["device"])
    if baseline == NO_BASELINE or (baseline is None and run.record.settings.head == BASELINE):
        return
    with tempfile.TemporaryDirectory(prefix="vqa-pipe-report-") as scratch:
        try:
            blind = baseline or _train_blind(run.record, questions, store, Path(scratch), scoring["device"])
        except VqaPipeError as error:
            run.why_no_baseline = str(error)
            log.warning("There is no blind baseline: %s", error)
        else:
            run.baseline = evaluate(qa, location, run=blind, **scoring)


def _train_blind(
    record: RunRecord, questions: Sequence[Question], store: Store, out: Path, device: str
) -> Path:
    """Only on the videos that the run saw, or a table without splits would teach it the scored answers."""
    seen, own = {*record.videos["train"], *record.videos["val"]}, record.settings
    known = [each for each in questions if each.video_id in seen and each.split != "test"]
    if not set(record.videos["train"]) <= {each.video_id for each in known}:
        raise VqaPipeError("QA lacks questions that the run was trained on; name a run with --baseline")
    log.info("Training the blind baseline; --baseline names a finished one, or none")
    settings = TrainSettings(
        head=BASELINE,
        epochs=own.epochs,
        patience=own.patience,
        seed=own.seed,
        device=device,
        streams=tuple(record.widths) or None,
        skip_missing=True,
    )
    videos = store if record.features else None
    train_on(known, videos, out, settings, lambda epoch: log.info("Baseline, epoch %d", epoch.number))
    return out


def _examples(run: Run, questions: Sequence[Question], store: Store, device: str) -> list[Example]:
    """The types take turns. Questions are drawn before they are answered, so they flatter nobody."""
    from vqa_pipe.heads.answering import Answerer
    from vqa_pipe.pipeline.qa.scenes import for_answering

    needed = {*run.record.widths, "events"}
    by_type = defaultdict(list)
    for question in random.Random(0).sample(questions, len(questions)):
        by_type[question.type].append(question)
    usable = (
        question
        for question in chain(*zip_longest(*by_type.values()))
        if question and question.answer is not None
        if question.video_id in store and needed <= store[question.video_id].streams.keys()
    )
    chosen = list(islice(usable, ANSWERS))
    answers = Answerer(run.folder, device).answer(for_answering(chosen, store, run.record, {}, device), store)
    return [
        Example(question, answer, question_score(question, answer.text))
        for question, answer in zip(chosen, answers, strict=True)
        if answer
    ]

"""`evaluate`: score a run or a file of predictions."""

import os
from pathlib import Path
from typing import Any

from vqa_pipe.errors import UsageError
from vqa_pipe.heads import metrics
from vqa_pipe.heads.run import read_run
from vqa_pipe.manifests.locations import redact
from vqa_pipe.manifests.questions import read_predictions, read_questions
from vqa_pipe.pipeline.qa.pinning import open_for
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location


def evaluate(
    qa: Location,
    store: Location = DEFAULT_STORE,
    *,
    run: Location | None = None,
    predictions: Location | None = None,
    split: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Score a run or a predictions file on one split: by default test, or all of a table without splits."""
    if (run is None) == (predictions is None):
        raise UsageError("give either --run or --predictions")
    table = read_questions(os.fspath(qa))
    splits = sorted({question.split for question in table if question.split})
    split = split or ("test" if splits else "all")
    questions = [question for question in table if split in ("all", question.split)]
    if not questions:
        others = f"its splits are {', '.join(splits)}" if splits else "it has no split column"
        raise UsageError(f"{redact(os.fspath(qa))} has no {split} questions; {others}")
    if run is None:
        return {**metrics.score(questions, read_predictions(str(predictions), questions)), "split": split}

    videos = open_for(read_run(Path(run)), store)
    from vqa_pipe.heads.answering import Answerer

    answers = Answerer(Path(run), device).answer(questions, videos)
    return {
        **metrics.score(questions, [answer.text if answer else None for answer in answers]),
        "split": split,
    }

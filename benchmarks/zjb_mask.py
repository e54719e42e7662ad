"""A question-only head with the prior mask on ZJB's training questions, cross-validated by video.

python -m benchmarks.zjb_mask train.txt
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import click
import numpy as np

from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.data.prior import Prior
from vqa_pipe.heads.scoring.metrics import normalise, question_score, right_answers
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.manifests.questions import Question, read_questions
from vqa_pipe.pipeline.qa.pinning import blank_videos
from vqa_pipe.pipeline.qa.training import train_on

FOLDS = 5
SETTINGS = TrainSettings(head="question-only", head_settings={"mask": True, "max_answers": 1000})


def trial(learnt: list[Question], asked: list[Question]) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as run:
        vocabulary = train_on(learnt, None, Path(run), SETTINGS, None).vocabulary
        answers = Answerer(run).answer(asked, blank_videos(asked))
    prior, values = (
        Prior(vocabulary.prior, vocabulary.values),
        np.array(list(map(normalise, vocabulary.values))),
    )
    outcomes = []
    for question, answer in zip(asked, answers, strict=True):
        right = np.isin(values, list(map(normalise, right_answers(question))))
        outcomes.append(
            {
                "score": question_score(question, answer.text),
                "no right answer is in the vocabulary": not right.any(),
                "one is, and the mask removes all": right.any()
                and not prior.allowed(question.text)[right].any(),
            }
        )
    return outcomes


@click.command(help=__doc__)
@click.argument("file")
def main(file: str) -> None:
    questions = [replace(each, split="train") for each in read_questions(file, "zjb")]
    fold_of = {name: at % FOLDS for at, name in enumerate(dict.fromkeys(each.video_id for each in questions))}
    outcomes = []
    for fold in range(FOLDS):
        learnt = [each for each in questions if fold_of[each.video_id] != fold]
        outcomes += trial(learnt, [each for each in questions if fold_of[each.video_id] == fold])
    click.echo(f"{len(outcomes):,} questions in {FOLDS} folds")
    for name in outcomes[0]:
        click.echo(f"  {fmean(each[name] for each in outcomes):.4f}  {name}")


if __name__ == "__main__":
    main()

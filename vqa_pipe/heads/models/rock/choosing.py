"""Shared by the heads that answer only multiple choice. A question has C choices."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.aide import Aide
from vqa_pipe.heads.data.answer_space import offered
from vqa_pipe.heads.data.batches import Answers
from vqa_pipe.heads.data.vocabulary import NO_ANSWER, Vocabulary
from vqa_pipe.heads.layers.language import Words
from vqa_pipe.manifests.question import Question


class Chooser(Aide):
    """Refuses open questions before any work is done."""

    def prepare(self, table: Sequence[Question], used: Sequence[Question]) -> None:
        _require_choices(used)

    def expect(self, questions: Sequence[Question]) -> None:
        _require_choices(questions)


class LogitsAsGiven(nn.Module):
    """The scorer of a head whose vectors are already the logits (B, K) of the batch's candidates."""

    def __init__(self, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()

    def forward(self, logits: Tensor, answers: Answers, words: Words) -> Tensor:
        return logits


def sorted_choices(question: Question) -> tuple[str, ...]:
    """In the order of the batch's options, which is not the table's."""
    return tuple(offered(question).values())


def by_candidate(logits: Tensor, answers: Answers) -> Tensor:
    """(B, C) -> (B, K)"""
    options = answers.options[:, 0]
    spread = logits.new_zeros(len(logits), len(answers.lengths), dtype=torch.float32)
    return spread.scatter_add(1, options.clamp(min=0), logits.float() * (options != NO_ANSWER))


def _require_choices(questions: Sequence[Question]) -> None:
    for question in questions:
        if not question.choices:
            raise VqaPipeError(
                f"this head answers multiple choice only, and {question.text!r} about video "
                f"{question.video_id!r} has no choices; give them in the table, or to `ask` with --choice"
            )

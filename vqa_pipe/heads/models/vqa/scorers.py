"""The paper's heads score the vocabulary's answers, and a choice is worth what its answer is."""

import torch
from torch import Tensor, nn

from vqa_pipe.heads.data.batches import Answers
from vqa_pipe.heads.data.vocabulary import NO_ANSWER, Vocabulary
from vqa_pipe.heads.layers.language import Words

ANSWERS = 1000
UNKNOWN = -30.0  # the logit of a choice that is not in the vocabulary


class Lookup(nn.Module):
    """Logits (B, values) of the vocabulary -> logits (B, K) of the batch's candidates."""

    def __init__(self, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()

    def forward(self, logits: Tensor, answers: Answers, words: Words) -> Tensor:
        choices = logits[:, answers.known].masked_fill(answers.known == NO_ANSWER, UNKNOWN)
        any_open = len(answers.known) < len(answers.lengths)
        return torch.cat([logits, choices], dim=1) if any_open else choices

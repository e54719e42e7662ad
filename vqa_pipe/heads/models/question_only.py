"""The blind baseline: what can be guessed from the question alone."""

from collections.abc import Mapping

from torch import nn

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import mlp
from vqa_pipe.heads.layers.language import QuestionEncoder
from vqa_pipe.heads.settings import BlindSettings, HeadSettings


class QuestionOnly(Head):
    Settings = BlindSettings

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.question = QuestionEncoder(settings)
        self.out = nn.Sequential(nn.Dropout(settings.dropout), mlp(hidden, 2 * hidden, hidden))

    def read(self, batch: Batch) -> Reading:
        return Reading(self.out(self.question(*self.words.of_questions(batch)).whole))

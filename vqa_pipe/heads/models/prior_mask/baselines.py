"""What the paper compares its model with, on the same key frames."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import nn

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Product, masked_mean, masked_softmax
from vqa_pipe.heads.layers.language import QuestionEncoder
from vqa_pipe.heads.layers.vision import EventTimes, VideoEncoder
from vqa_pipe.heads.models.prior_mask.settings import KeyFrameSettings
from vqa_pipe.heads.settings import bounded

ATTENTION_HEADS = 2


class VqaPlus(Head):
    """An LSTM reads the question, and the video is the mean of its frames."""

    Settings = KeyFrameSettings

    def __init__(self, settings: KeyFrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.question = QuestionEncoder(settings)
        self.video = VideoEncoder(widths, settings)
        self.join = Product(settings.hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        videos = masked_mean(self.video(batch, self.words), batch.event_mask)
        question = self.question(*self.words.of_questions(batch))
        return Reading(self.join(videos.index_select(0, batch.videos), question.whole))


class SaPlus(VqaPlus):
    """Soft attention: the LSTM's state at each word weighs the frames, and the results are averaged."""

    def __init__(self, settings: KeyFrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self.times = EventTimes(settings.hidden)
        self.seek = nn.Linear(settings.hidden, settings.hidden)

    def read(self, batch: Batch) -> Reading:
        frames = (self.video(batch, self.words) + self.times(batch)).index_select(0, batch.videos)
        question = self.question(*self.words.of_questions(batch))
        fits = self.seek(question.states) @ frames.mT * frames.shape[2] ** -0.5
        by_word = masked_softmax(fits, batch.event_mask[batch.videos].unsqueeze(1))
        video = masked_mean(by_word @ frames, question.mask)
        return Reading(self.join(video, question.whole), masked_mean(by_word, question.mask))


@dataclass(frozen=True)
class TransformerSettings(KeyFrameSettings):
    layers: int = bounded(2, 1)

    def __post_init__(self) -> None:
        if self.hidden % ATTENTION_HEADS:
            raise UsageError(f"--set hidden={self.hidden}: it must be a multiple of {ATTENTION_HEADS}")


class Transformer(Head):
    """Self-attention over the frames and the words together, with no recurrence."""

    Settings = TransformerSettings

    def __init__(
        self, settings: TransformerSettings, widths: Mapping[str, int], vocabulary: Vocabulary
    ) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(hidden)
        self.places = nn.Parameter(0.5 * torch.randn(settings.max_words + 1, hidden))
        layer = nn.TransformerEncoderLayer(
            hidden, ATTENTION_HEADS, 2 * hidden, 0, batch_first=True, norm_first=True
        )
        self.encode = nn.TransformerEncoder(
            layer, settings.layers, nn.LayerNorm(hidden), enable_nested_tensor=False
        )
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        frames = (self.video(batch, self.words) + self.times(batch)).index_select(0, batch.videos)
        words, word_mask = self.words.of_questions(batch)
        frame_mask, length = batch.event_mask[batch.videos], words.shape[1]
        states = self.encode(
            torch.cat([words + self.places[:length], frames], dim=1),
            src_key_padding_mask=~torch.cat([word_mask, frame_mask], dim=1),
        )
        return Reading(
            self.join(masked_mean(states[:, length:], frame_mask), masked_mean(states[:, :length], word_mask))
        )

"""TSEA, temporal segmentation and event attention, from the Env-QA paper (Gao et al., ICCV 2021)."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vqa_pipe.heads import blocks
from vqa_pipe.heads.batches import Batch
from vqa_pipe.heads.contract import Head, Prediction
from vqa_pipe.heads.settings import HeadSettings, bounded
from vqa_pipe.heads.vocabulary import Vocabulary

QUESTION_PARTS = 2  # a question names up to two events: "after A and before B"


@dataclass(frozen=True)
class TseaSettings(HeadSettings):
    hidden: int = bounded(128, 2)
    kernel: int = bounded(3, 1)
    dropout: float = bounded(0.2, 0, 1)
    feature_dropout: float = bounded(0.7, 0, 1)
    stream_dropout: float = bounded(0.3, 0, 1)


class Tsea(Head):
    Settings = TseaSettings

    def __init__(self, settings: TseaSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.stream_dropout = settings.stream_dropout
        self.dropout = nn.Dropout(settings.dropout)
        self.words = blocks.word_embedding(vocabulary, hidden)
        self.question = blocks.QuestionEncoder(hidden, QUESTION_PARTS)
        self.tracks = nn.ModuleDict(
            {
                kind: blocks.TrackEncoder(
                    width, hidden, settings.kernel, settings.feature_dropout, objects=kind == "regions"
                )
                for kind, width in widths.items()
            }
        )
        self.norms = nn.ModuleDict({kind: nn.LayerNorm(hidden) for kind in widths})
        self.times = blocks.EventTimes(hidden)
        self.find_mentioned = blocks.Attention(hidden, hidden)
        self.find_answer = blocks.Attention((QUESTION_PARTS + 1) * hidden, hidden)
        self.from_video = nn.Linear(hidden, 2 * hidden)
        self.from_question = nn.Linear(hidden, 2 * hidden)
        self.classify = nn.Linear(2 * hidden, len(vocabulary.answers))
        # The product starts as the video vector alone; two small random factors would learn slowly.
        nn.init.ones_(self.from_question.bias)

    def forward(self, batch: Batch) -> Prediction:
        events = self._events(batch).index_select(0, batch.videos)
        mask = batch.event_mask[batch.videos]
        question = self.question(self.words(batch.words), batch.word_mask)
        mentioned = [self.find_mentioned(part, events, mask)[0] for part in question.parts]
        video, attention = self.find_answer(torch.cat([*mentioned, question.whole], dim=1), events, mask)
        joint = self.from_video(self.dropout(video)) * self.from_question(question.whole)
        return Prediction(self.classify(self.dropout(joint)), attention)

    def _events(self, batch: Batch) -> Tensor:
        """(V, M, H)"""
        streams = []
        for kind, tracks in batch.tracks.items():
            rows = self.tracks[kind](tracks, self.standardisers[kind](tracks.features), self.words)
            streams.append(self.norms[kind](tracks.shares @ rows))
        mixed = blocks.mix_streams(torch.stack(streams), self.stream_dropout if self.training else 0)
        return mixed + self.times(batch.events, batch.event_mask)

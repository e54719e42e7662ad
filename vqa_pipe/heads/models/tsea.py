"""TSEA, temporal segmentation and event attention, from the Env-QA paper (Gao et al., ICCV 2021)."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import nn

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Attention, Product
from vqa_pipe.heads.layers.language import QuestionEncoder
from vqa_pipe.heads.layers.vision import EventTimes, VideoEncoder
from vqa_pipe.heads.settings import HeadSettings, View

QUESTION_PARTS = 2  # a question names up to two events: "after A and before B"


@dataclass(frozen=True)
class TseaSettings(HeadSettings):
    """The paper's ablations turn these off one after another."""

    multi_step: bool = True
    events: bool = True
    focal: bool = True
    object_names: bool = True

    @property
    def view(self) -> View:
        return View(events=self.events, focal=self.focal)


class Tsea(Head):
    Settings = TseaSettings

    def __init__(self, settings: TseaSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden, parts = settings.hidden, QUESTION_PARTS if settings.multi_step else 0
        self.question = QuestionEncoder(settings, nn.GRU)
        self.video = VideoEncoder(widths, settings, settings.object_names)
        self.times = EventTimes(hidden)
        self.find_parts = nn.ModuleList(Attention(hidden, hidden) for _ in range(parts))
        self.find_mentioned = Attention(hidden, hidden) if parts else None
        self.find_answer = Attention((parts + 1) * hidden, hidden)
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        events = (self.video(batch, self.words) + self.times(batch)).index_select(0, batch.videos)
        mask = batch.event_mask[batch.videos]
        question = self.question(*self.words.of_questions(batch))
        clues, part = [question.whole], question.whole
        if self.find_mentioned:
            # Each word keeps its own vector beside its context, so that it can match an object of that name.
            words = question.states + question.words
            for find_part in self.find_parts:
                part, _ = find_part(part, words, question.mask)
                clues.append(self.find_mentioned(part, events, mask)[0])
        video, attention = self.find_answer(torch.cat(clues, dim=1), events, mask)
        return Reading(self.join(video, question.whole), attention)

"""CNN-LSTM: one LSTM reads the frames and another the question, and their last states are joined."""

from collections.abc import Mapping

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Product, Recurrent, last_state
from vqa_pipe.heads.layers.language import QuestionEncoder
from vqa_pipe.heads.layers.vision import VideoEncoder
from vqa_pipe.heads.settings import FrameSettings


class CnnLstm(Head):
    Settings = FrameSettings

    def __init__(self, settings: FrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.question = QuestionEncoder(settings)
        self.video = VideoEncoder(widths, settings)
        self.watch = Recurrent(hidden)
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        videos = last_state(self.watch(self.video(batch, self.words)), batch.event_mask)
        question = self.question(*self.words.of_questions(batch))
        return Reading(self.join(videos.index_select(0, batch.videos), question.whole))

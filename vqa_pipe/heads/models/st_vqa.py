"""ST-VQA (Jang et al., CVPR 2017) as Env-QA adapts it: two-layer LSTMs, and attention over frames."""

from collections.abc import Mapping

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Attention, Product, Recurrent, last_state
from vqa_pipe.heads.layers.vision import EventTimes, VideoEncoder
from vqa_pipe.heads.settings import FrameSettings

LAYERS = 2


class StVqa(Head):
    Settings = FrameSettings

    def __init__(self, settings: FrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(hidden)
        self.watch = Recurrent(hidden, LAYERS)
        self.listen = Recurrent(hidden, LAYERS)
        self.attend = Attention(hidden, hidden)
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        frames = self.video(batch, self.words) + self.times(batch)
        frames = (frames + self.watch(frames)).index_select(0, batch.videos)
        words, word_mask = self.words.of_questions(batch)
        question = last_state(self.listen(words), word_mask)
        video, attention = self.attend(question, frames, batch.event_mask[batch.videos])
        return Reading(self.join(video, question), attention)

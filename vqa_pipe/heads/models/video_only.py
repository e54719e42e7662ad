"""A baseline that ignores the question: what can be guessed from the video alone."""

from collections.abc import Mapping

from torch import nn

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import masked_mean, mlp
from vqa_pipe.heads.layers.vision import VideoEncoder
from vqa_pipe.heads.settings import FrameSettings


class VideoOnly(Head):
    Settings = FrameSettings

    def __init__(self, settings: FrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.video = VideoEncoder(widths, settings)
        self.out = nn.Sequential(nn.Dropout(settings.dropout), mlp(hidden, 2 * hidden, hidden))

    def read(self, batch: Batch) -> Reading:
        videos = masked_mean(self.video(batch, self.words), batch.event_mask)
        return Reading((videos + self.out(videos)).index_select(0, batch.videos))

"""STAGE (Lei et al., ACL 2020) as Env-QA adapts it: convolutions, and attention in space, then in time."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch, Tracks
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Attention, Convolution, Product
from vqa_pipe.heads.layers.vision import EventTimes, TrackEncoder, VideoEncoder
from vqa_pipe.heads.settings import FrameSettings

LAYERS = 2
KERNEL = 5


class Stage(Head):
    Settings = FrameSettings

    def __init__(self, settings: FrameSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(hidden)
        self.encode_words = ConvolutionalEncoder(hidden)
        self.encode_frames = ConvolutionalEncoder(hidden)
        self.seek_objects = nn.Linear(hidden, hidden)
        self.attend = Attention(hidden, hidden)
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        words, word_mask = self.words.of_questions(batch)
        words = self.encode_words(words, word_mask)
        question = words.masked_fill(~word_mask.unsqueeze(2), -torch.inf).amax(dim=1)
        question = F.layer_norm(question, question.shape[1:])
        streams = []
        for kind, tracks in batch.tracks.items():
            encoder = self.video.tracks[kind]
            assert isinstance(encoder, TrackEncoder)
            if kind == "regions":
                rows = self._look(encoder.vectors(tracks, self.words), tracks, question, batch.videos)
                streams.append(encoder.events(rows, tracks.shares[batch.videos]))
            else:
                frames = self.encode_frames(encoder(tracks, self.words), batch.event_mask)
                streams.append(frames.index_select(0, batch.videos))
        frames = self.video.mix(streams) + self.times(batch).index_select(0, batch.videos)
        video, attention = self.attend(question, frames, batch.event_mask[batch.videos])
        return Reading(self.join(video, question), attention)

    def _look(self, objects: Tensor, tracks: Tracks, question: Tensor, videos: Tensor) -> Tensor:
        """Spatial attention: each question (B, H) pools each row's objects (N, H) -> (B, T, H)."""
        grid, present = (each.index_select(0, videos) for each in _by_row(objects, tracks))
        scores = torch.einsum("btrh,bh->btr", grid, self.seek_objects(question)) * grid.shape[3] ** -0.5
        # A finite floor, since a row may have no objects; it then pools zeros.
        weights = scores.masked_fill(~present, -1e4).softmax(dim=2)
        return (weights.unsqueeze(3) * grid).sum(dim=2)


def _by_row(vectors: Tensor, tracks: Tracks) -> tuple[Tensor, Tensor]:
    """(N, H) -> each row's vectors (V, T, R, H), and which of those are there (V, T, R)."""
    videos, rows = tracks.row_mask.shape
    owners = tracks.videos * rows + tracks.rows
    places = torch.arange(len(owners), device=owners.device) - torch.searchsorted(owners, owners)
    shape = (videos, rows, int(places.max()) + 1 if len(places) else 1)
    where = (tracks.videos, tracks.rows, places)
    present = owners.new_zeros(shape, dtype=torch.bool)
    present[where] = True
    return vectors.new_zeros(*shape, vectors.shape[1]).index_put(where, vectors), present


class ConvolutionalEncoder(nn.Module):
    """Residual convolutions over a sequence (B, S, H) with mask (B, S)."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(hidden, KERNEL) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(hidden)

    def forward(self, sequence: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            sequence = sequence + F.relu(layer(sequence * mask.unsqueeze(2)))
        return self.norm(sequence)

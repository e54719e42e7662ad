"""ROCK's image features, bag of concepts and bag of faces, as one vector of the hidden width H."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from vqa_pipe.heads.data.batches import Batch, Tracks
from vqa_pipe.heads.layers.blocks import Attention
from vqa_pipe.heads.layers.language import Words
from vqa_pipe.heads.layers.vision import EventTimes, VideoEncoder
from vqa_pipe.heads.models.rock.settings import RockSettings


class Sight(nn.Module):
    """A bag is the sum of its names' word vectors, which the choices share."""

    def __init__(self, widths: Mapping[str, int], settings: RockSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        pictured = {kind: width for kind, width in widths.items() if kind != "regions"}
        self.image = Image(pictured, settings) if pictured else None
        self.concepts = nn.Linear(hidden, hidden) if settings.concepts and "regions" in widths else None

    def forward(self, batch: Batch, question: Tensor, words: Words) -> Tensor:
        """(B, H)"""
        counts = batch.notes.face_counts
        shares = (counts / counts.sum(dim=1, keepdim=True).clamp(min=1)).sqrt()
        seen = (shares.unsqueeze(2) * words.of_names(batch.notes.faces)).sum(dim=1)
        if self.image:
            seen = seen + self.image(batch, question, words)
        if self.concepts:
            seen = seen + self.concepts(_bag(batch.tracks["regions"], words))[batch.videos]
        return seen


class Image(nn.Module):
    """The frames that the question attends to."""

    def __init__(self, widths: Mapping[str, int], settings: RockSettings) -> None:
        super().__init__()
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(settings.hidden)
        self.attention = Attention(settings.hidden, settings.hidden)

    def forward(self, batch: Batch, question: Tensor, words: Words) -> Tensor:
        frames = self.video(batch, words) + self.times(batch)
        return self.attention(question, frames[batch.videos], batch.event_mask[batch.videos])[0]


def _bag(regions: Tracks, words: Words) -> Tensor:
    """(V, H) the detected names, weighted by their scores, in an average frame."""
    assert regions.names is not None and regions.boxes is not None
    named = words.of_names(regions.names) * regions.boxes[:, 4:]
    total = torch.zeros(len(regions.row_mask), named.shape[1], device=named.device)
    return total.index_add(0, regions.videos, named.float()) / regions.row_mask.sum(dim=1, keepdim=True)

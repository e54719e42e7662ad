"""Questions and their videos as tensors. B questions ask about V videos, each of which appears once."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vqa_pipe.heads.samples import Samples, Track
from vqa_pipe.manifests.questions import Question

QUESTIONS_PER_VISIT = 4  # more would encode fewer videos per epoch, but make a batch less varied


@dataclass(frozen=True)
class Tracks:
    """One stream of V videos. Their N vectors are joined without padding; rows are padded to T."""

    features: Tensor  # (N, D) float16
    videos: Tensor  # (N,) from 0 to V
    rows: Tensor  # (N,) from 0 to T
    weights: Tensor  # (N,)
    row_mask: Tensor  # (V, T)
    shares: Tensor  # (V, M, T)
    names: Tensor | None  # (N, 3)
    boxes: Tensor | None  # (N, 5)


@dataclass(frozen=True)
class Batch:
    tracks: Mapping[str, Tracks]
    events: Tensor  # (V, M, 2) seconds, float64
    event_mask: Tensor  # (V, M)
    videos: Tensor  # (B,) each question's video, from 0 to V
    words: Tensor  # (B, L) padded on the right
    word_mask: Tensor  # (B, L)
    allowed: Tensor  # (B, A) the answers that each question may get
    targets: Tensor  # (B,) answer ids, or NO_ANSWER


def collate(questions: Sequence[Question], samples: Samples, device: torch.device) -> Batch:
    vocabulary = samples.vocabulary
    video_ids = list(dict.fromkeys(question.video_id for question in questions))
    videos = [samples[video_id] for video_id in video_ids]
    words = [np.array(vocabulary.word_ids(each.text, samples.budget.max_words)) for each in questions]
    allowed = np.zeros((len(questions), len(vocabulary.answers)), bool)
    for row, question in zip(allowed, questions, strict=True):
        row[list(vocabulary.known_choices(question)) or slice(None)] = True
    arrays = {
        "events": _pad([video.events for video in videos]),
        "event_mask": _mask([len(video.events) for video in videos]),
        "videos": np.array([video_ids.index(question.video_id) for question in questions]),
        "words": _pad(words),
        "word_mask": _mask([len(ids) for ids in words]),
        "allowed": allowed,
        "targets": np.array([vocabulary.answer_id(question.answer) for question in questions]),
    }
    tracks = {kind: _join([video.tracks[kind] for video in videos], device) for kind in videos[0].tracks}
    return Batch(tracks, **{name: _tensor(array, device) for name, array in arrays.items()})


def shuffled(questions: Sequence[Question], size: int, rng: random.Random) -> Iterator[list[Question]]:
    """Endless passes over the questions, in batches where a few at a time share their video."""
    by_video = defaultdict(list)
    for question in questions:
        by_video[question.video_id].append(question)
    while True:
        visits = []
        for group in by_video.values():
            rng.shuffle(group)
            visits += chunks(group, QUESTIONS_PER_VISIT)
        rng.shuffle(visits)
        yield from chunks([question for visit in visits for question in visit], size)


def chunks(questions: list[Question], size: int) -> list[list[Question]]:
    """The fewest runs of at most `size`, of even length so that no last one is a noisy remnant."""
    total = len(questions)
    count = -(-total // size)
    return [questions[total * each // count : total * (each + 1) // count] for each in range(count)]


def _join(tracks: Sequence[Track], device: torch.device) -> Tracks:
    def joined(name: str) -> Tensor:
        return _tensor(np.concatenate([getattr(track, name) for track in tracks]), device)

    has_objects = tracks[0].names is not None
    return Tracks(
        features=joined("features"),
        videos=_tensor(np.repeat(np.arange(len(tracks)), [len(track.rows) for track in tracks]), device),
        rows=joined("rows"),
        weights=joined("weights"),
        row_mask=_tensor(_mask([track.shares.shape[1] for track in tracks]), device),
        shares=_tensor(_pad([track.shares for track in tracks]), device),
        names=joined("names") if has_objects else None,
        boxes=joined("boxes") if has_objects else None,
    )


def _pad(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays of unequal shapes, with zeros after the end of every axis."""
    padded = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for target, array in zip(padded, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return padded


def _mask(lengths: Sequence[int]) -> np.ndarray:
    return np.arange(max(lengths)) < np.array(lengths)[:, None]


def _tensor(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)

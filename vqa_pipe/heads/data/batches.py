"""Questions and their videos as tensors. B questions ask about V excerpts, each of which appears once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vqa_pipe.heads.aide import Aide
from vqa_pipe.heads.data.answer_space import AnswerSpace
from vqa_pipe.heads.data.prior import Prior
from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.heads.data.samples import Sample, Samples, Track
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.sentences import SentenceEncoder
from vqa_pipe.heads.settings import HeadSettings
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video

CAPTION_WORDS = 128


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
class Answers:
    """What the questions may answer. `answer_space` names the axes, and its `AnswerOptions` the fields."""

    words: Tensor  # (N,)
    lengths: Tensor  # (K,)
    numbers: Tensor  # (K,)
    known: Tensor  # (choices,)
    options: Tensor  # (B, G, C)
    truth: Tensor  # (B, G, C)
    sentences: Tensor | None  # (choices, S) from the sentence encoder
    masked: Tensor | None  # (B, G, C) the options that the prior mask removes


@dataclass(frozen=True)
class Batch:
    tracks: Mapping[str, Tracks]
    answers: Answers
    sentences: Tensor | None  # (B, S) from the sentence encoder
    events: Tensor  # (V, M, 2) seconds, float64
    event_mask: Tensor  # (V, M)
    videos: Tensor  # (B,) each question's excerpt, from 0 to V
    words: Tensor  # (B, L) padded on the right
    word_mask: Tensor  # (B, L)
    notes: Any  # from the head's aide
    # A head has these if its `View` asks for them.
    prior: Tensor | None = None  # (B, values)
    captions: Tensor | None = None  # (B, L') word ids, padded with NO_WORD
    labels: Tensor | None = None  # (V, W, 3) word ids of the key frames' commonest objects
    label_counts: Tensor | None = None  # (V, W) how often each is seen; 0 for padding


class Collator:
    """Called with questions, gives their batch."""

    def __init__(
        self,
        videos: Mapping[str, Video],
        kinds: Sequence[str],
        vocabulary: Vocabulary,
        settings: HeadSettings,
        encoder: SentenceEncoder | None,
        aide: Aide,
        device: torch.device,
    ) -> None:
        self.samples = Samples(videos, kinds, vocabulary, settings)
        self.space = AnswerSpace(vocabulary, settings.max_words)
        self._word_ids = cache(lambda text: np.array(vocabulary.word_ids(text, settings.max_words)))
        self._caption_ids = cache(lambda text: np.array(vocabulary.word_ids(text, CAPTION_WORDS)))
        self._prior = Prior(vocabulary.prior, vocabulary.values)
        self._settings = settings
        self._vocabulary = vocabulary
        self._encoder = encoder
        self._aide = aide
        self._device = device

    def __call__(self, questions: Sequence[Question]) -> Batch:
        return self._batch(questions, *self._read(questions))

    def reading_ahead(self, groups: Iterable[Sequence[Question]]) -> Iterator[Batch]:
        """Each group's batch. A thread reads the next group's videos while the caller works."""
        with ThreadPoolExecutor(1) as reader:
            reads = ((group, reader.submit(self._read, group)) for group in groups)
            current = next(reads, None)
            while current:
                (group, read), current = current, next(reads, None)
                yield self._batch(group, *read.result())

    def _read(self, questions: Sequence[Question]) -> tuple[list[int], list[Sample]]:
        """Each question's place among the samples, and those."""
        excerpts: dict[Excerpt, int] = {}
        owners = [excerpts.setdefault(Excerpt.of(question), len(excerpts)) for question in questions]
        return owners, [self.samples[excerpt] for excerpt in excerpts]

    def _batch(self, questions: Sequence[Question], owners: list[int], samples: list[Sample]) -> Batch:
        words = [self._word_ids(question.text) for question in questions]
        return Batch(
            {
                kind: _join([each.tracks[kind] for each in samples], self._device)
                for kind in samples[0].tracks
            },
            self._answers(questions),
            self._sentences([question.text for question in questions]),
            notes=self._aide.consult(questions, self._vocabulary),
            **self._tensors(
                events=_pad([sample.events for sample in samples]),
                event_mask=_mask([len(sample.events) for sample in samples]),
                videos=np.array(owners),
                words=_pad(words),
                word_mask=_mask([len(ids) for ids in words]),
                **self._extras(questions, samples),
            ),
        )

    def _extras(self, questions: Sequence[Question], samples: Sequence[Sample]) -> dict[str, np.ndarray]:
        extras, view = {}, self._settings.view
        if view.prior:
            extras["prior"] = np.stack([self._prior.counts(question.text) for question in questions])
        if view.captions:
            extras["captions"] = _pad([self._caption_ids(question.caption) for question in questions])
        if labels := [sample.labels for sample in samples if sample.labels]:
            extras["labels"] = _pad([each.names for each in labels])
            extras["label_counts"] = _pad([each.counts for each in labels])
        return extras

    def _answers(self, questions: Sequence[Question]) -> Answers:
        offer = self.space.options_for(questions)
        arrays = self._tensors(
            **vars(offer.candidates), known=offer.known, options=offer.options, truth=offer.truth
        )
        masked = self._prior.masked(questions, offer.options) if self._settings.mask else None
        return Answers(
            **arrays,
            sentences=self._sentences(offer.choices),
            masked=None if masked is None else _tensor(masked, self._device),
        )

    def _sentences(self, texts: Sequence[str]) -> Tensor | None:
        return _tensor(self._encoder.encode(texts), self._device) if self._encoder else None

    def _tensors(self, **arrays: np.ndarray) -> dict[str, Tensor]:
        return {name: _tensor(array, self._device) for name, array in arrays.items()}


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

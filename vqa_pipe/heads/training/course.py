"""Everything that decides a training, worked out before its first step."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.aide import Aide
from vqa_pipe.heads.contract import head_class
from vqa_pipe.heads.data.glove import read_word_vectors
from vqa_pipe.heads.data.rows import spread
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.data.words import words_in
from vqa_pipe.heads.layers.sentences import SentenceEncoder
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import HeadSettings, TrainSettings
from vqa_pipe.heads.training.batching import suitable_batch_size
from vqa_pipe.heads.training.selection import Selection, select
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video
from vqa_pipe.pretrained import lasting_name

VIDEOS_TO_TASTE = 64  # this many videos' first rows of features go into the data's digest


@dataclass(frozen=True)
class Course:
    """The plan of one training."""

    record: RunRecord  # the run to be, without its metrics
    selection: Selection
    batch_size: int
    learning_rate: float
    word_vectors: Mapping[str, np.ndarray]
    encoder: SentenceEncoder | None
    aide: Aide


def plan_course(
    questions: Sequence[Question],
    videos: Mapping[str, Video],
    settings: TrainSettings,
    head_settings: HeadSettings,
    features: Mapping[str, Any],
    context: Mapping[str, Any],
    device: torch.device,
) -> Course:
    selection = select(questions, videos, settings)
    view, asked = head_settings.view, [*selection.train, *selection.validation]
    aide = head_class(settings.head).Consults(head_settings, device)
    aide.prepare(questions, asked)
    kinds = tuple(kind for kind in selection.kinds if view.features and kind in view.kinds)
    streams = {kind: videos[selection.train[0].video_id].stream(kind) for kind in kinds}
    widths = {kind: int(stream.arrays["features"].shape[1]) for kind, stream in streams.items()}
    pinned = {kind: features[kind] for kind in (*kinds, "events") if kind in features}
    captions = _captions(selection) if view.captions else []
    names = streams["regions"].recipe["labels"] if "regions" in kinds else ()
    vocabulary = Vocabulary.learn(
        selection.train, [*names, *captions, *aide.texts(selection.train)], head_settings
    )
    data = {
        "questions": digest_of(
            map(_trained_fields, part) for part in (selection.train, selection.validation)
        ),
        "feature recipes": digest_of([[(kind, each["recipe"]) for kind, each in pinned.items()]]),
        "stored features": digest_of(_outlines(videos, selection, kinds)),
    }
    data |= aide.models | {name: digest_of([each]) for name, each in aide.inputs(asked).items()}
    if captions:
        data["captions"] = digest_of([captions])

    vectors: dict[str, np.ndarray] = {}
    if settings.word_vectors:
        # Words that only other splits ask with are kept too: knowing those is what the vectors are for.
        words = words_in(text for question in questions for text in (question.text, *question.choices))
        vectors = read_word_vectors(settings.word_vectors, words.union(vocabulary.words))
        width = len(next(iter(vectors.values())))
        vocabulary = replace(vocabulary, words=sorted({*vocabulary.words, *vectors}), word_width=width)
        data["word vectors"] = digest_of((word, vectors[word].tobytes().hex()) for word in sorted(vectors))

    encoder = SentenceEncoder(settings.sentence_encoder, device) if settings.sentence_encoder else None
    if encoder:
        vocabulary = replace(vocabulary, sentence_width=encoder.width)
        data["sentence encoder"] = encoder.digest

    batch_size = settings.batch_size or suitable_batch_size(selection.train)
    learning_rate = settings.learning_rate or head_settings.LEARNING_RATE
    models = {key: lasting_name(getattr(head_settings, key)) for key in head_settings.MODELS}
    used = replace(
        settings,
        batch_size=batch_size,
        learning_rate=learning_rate,
        device=device.type,
        streams=selection.kinds or None,
        word_vectors=settings.word_vectors and Path(settings.word_vectors).name,
        sentence_encoder=encoder.name if encoder else None,
        head_settings=asdict(head_settings) | models,
    )
    record = RunRecord(used, pinned, widths, vocabulary, {}, selection.video_ids, data, context)
    return Course(record, selection, batch_size, learning_rate, vectors, encoder, aide)


def _captions(selection: Selection) -> list[str]:
    captions = [question.caption for question in selection.train]
    if not any(captions):
        raise VqaPipeError(
            "no training question has a caption; give the table a `caption` column or, for VQA, put COCO's "
            "captions_train2014.json beside its questions"
        )
    return captions


def _trained_fields(each: Question) -> tuple[Any, ...]:
    return each.video_id, each.text, each.answer, sorted(each.choices), each.start, each.end, each.format


def _outlines(videos: Mapping[str, Video], selection: Selection, kinds: Sequence[str]) -> Iterable[list[Any]]:
    """Enough about each video to notice a change, without reading them all."""
    ids = sorted(set().union(*selection.video_ids.values()))
    sampled = set(spread(len(ids), VIDEOS_TO_TASTE).tolist())
    for at, video in enumerate(map(videos.__getitem__, ids)):
        arrays = [video.stream(kind).arrays["features"] for kind in kinds]
        arrays.append(video.stream("events").arrays["spans"])
        yield [video.duration, *(list(map(int, array.shape)) for array in arrays)]
        if at in sampled:
            yield [array[:1].tobytes().hex() for array in arrays]


def digest_of(groups: Iterable[Iterable[Any]]) -> str:
    digest = hashlib.sha256()
    for group in groups:
        digest.update(json.dumps(list(group), sort_keys=True).encode())
    return digest.hexdigest()

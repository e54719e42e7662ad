"""Answers from a trained run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.answer import Answer, InformedAnswer
from vqa_pipe.heads.contract import Head, head_class
from vqa_pipe.heads.data.batches import Batch, Collator
from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.heads.devices import choose_device
from vqa_pipe.heads.layers.sentences import SentenceEncoder
from vqa_pipe.heads.run import RECORD, damaged, read_checked, read_run_and_weights, unsupported
from vqa_pipe.heads.settings import Value
from vqa_pipe.heads.training.batching import BATCH_SIZES, chunks
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video

SHARPNESS = 4  # unsharpened, a head that grows surer would seem to improve while it overfits


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    merit: float  # the probability of the table's answer, after sharpening


class Answerer:
    """A run, loaded once to answer any number of questions. `record` is its `RunRecord`.

    `sources` replaces head settings that name data, such as ROCK's `knowledge`.
    """

    def __init__(
        self, folder: str | Path, device: str = "auto", sources: Mapping[str, Value] | None = None
    ) -> None:
        self.device = choose_device(device)
        self.record, weights = read_run_and_weights(folder)
        head = head_class(self.record.settings.head)
        try:
            self._settings = head.Settings.parse(self.record.settings.head_settings)
        except UsageError as error:
            raise unsupported(folder, error) from None
        self._settings = self._settings.with_sources(sources or {})
        self._aide = head.Consults(self._settings, self.device)
        for role, digest in self._aide.models.items():
            self._check_model(folder, role, getattr(self._settings, role), digest)
        files = {name: read_checked(folder, name, checksum) for name, checksum in self.record.files.items()}
        self._aide.restore(files, sources or ())
        try:
            with torch.random.fork_rng(devices=[]):  # initial weights would use up the caller's numbers
                self._head = head(self._settings, self.record.widths, self.record.vocabulary)
                self._head.equip(self._aide)
            self._head.load_state_dict(safetensors.torch.load(weights))
        except (RuntimeError, SafetensorError, TypeError):
            raise damaged(folder, f"its weights do not fit the model that {RECORD} describes") from None
        self._head.to(self.device).eval()
        name = self.record.settings.sentence_encoder
        self._encoder = SentenceEncoder(name, self.device) if name else None
        if self._encoder:
            self._check_model(folder, "sentence encoder", self._encoder.name, self._encoder.digest)

    def answer(self, questions: Sequence[Question], videos: Mapping[str, Video]) -> list[Answer | None]:
        """One answer per question, in order; None where its video is absent, or ends before its `start`.

        A video that is there but lacks the run's streams or events raises `MissingStreamError`.
        """
        self._aide.expect(questions)
        ids = dict.fromkeys(question.video_id for question in questions)
        found = ((video_id, videos.get(video_id)) for video_id in ids)
        durations = {video_id: self._checked(video).duration for video_id, video in found if video}
        answerable = {
            at: question
            for at, question in enumerate(questions)
            if question.video_id in durations
            and Excerpt.of(question).starts_within(durations[question.video_id])
        }
        budget = replace(self._settings, cache_mb=0)  # `predict` takes the videos one after another
        record = self.record
        collate = Collator(
            videos, list(record.widths), record.vocabulary, budget, self._encoder, self._aide, self.device
        )
        size = record.settings.batch_size or BATCH_SIZES[0]
        outcomes = iter(predict(self._head, list(answerable.values()), collate, size))
        answers = {at: self._informed(each, next(outcomes).answer) for at, each in answerable.items()}
        return [answers.get(at) for at in range(len(questions))]

    def report(self, questions: Sequence[Question]) -> dict[str, Any]:
        """The head's own figures on questions that it has answered, such as ROCK's "retrieval"."""
        return self._aide.report(questions)

    def _informed(self, question: Question, answer: Answer) -> Answer:
        knowledge = self._aide.knowledge(question)
        return answer if knowledge is None else InformedAnswer(**vars(answer), knowledge=knowledge)

    def _check_model(self, folder: str | Path, role: str, name: str, digest: str) -> None:
        if digest != self.record.data.get(role):
            raise VqaPipeError(
                f"the {role} {name!r} has other weights than when {folder} was trained; restore them, or "
                "train again"
            )

    def _checked(self, video: Video) -> Video:
        for kind, width in self.record.widths.items():
            if (found := video.stream(kind).arrays["features"].shape[1]) != width:
                raise VqaPipeError(
                    f"video {video.video_id!r} has {found}-d {kind} features, but the run was trained on "
                    f"{width}-d ones; extract it with the run's model"
                )
        video.stream("events")
        return video


def predict(head: Head, questions: Sequence[Question], collate: Collator, batch_size: int) -> list[Outcome]:
    """One outcome per question, in order, from a head in evaluation mode and in float32."""
    outcomes: dict[int, Outcome] = {}
    order = sorted(range(len(questions)), key=lambda at: Excerpt.of(questions[at]))
    for group in chunks(order, batch_size):
        outcomes.update(zip(group, _outcomes(head, [questions[at] for at in group], collate), strict=True))
    return [outcomes[at] for at in range(len(questions))]


@torch.no_grad()
def _outcomes(head: Head, questions: Sequence[Question], collate: Collator) -> Iterator[Outcome]:
    batch = collate(questions)
    log_probabilities, attention = head(batch)
    best, picks = log_probabilities.exp().max(dim=2)
    chances, truth = (SHARPNESS * log_probabilities).softmax(dim=2), batch.answers.truth
    columns = (picks, best.prod(dim=1), _spans(batch, attention), (chances * truth).sum(dim=2), truth[..., 0])
    for question, pick, confidence, span, right, empty in zip(
        questions, *map(Tensor.tolist, columns), strict=True
    ):
        answer = Answer(collate.space.phrase(question, pick), confidence, *span)
        yield Outcome(answer, collate.space.chance_of_right(question, right, empty))


def _spans(batch: Batch, attention: Tensor | None) -> Tensor:
    """(B, 2) the event most attended to or, without attention, the whole excerpt."""
    if attention is not None:
        return batch.events[batch.videos, attention.argmax(dim=1)]
    return torch.stack([batch.events[:, 0, 0], batch.events.amax(dim=(1, 2))], dim=1)[batch.videos]

"""Answers from a trained run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.batches import Batch, chunks, collate
from vqa_pipe.heads.contract import Head, head_class
from vqa_pipe.heads.devices import choose_device
from vqa_pipe.heads.run import RECORD, damaged, read_run_and_weights
from vqa_pipe.heads.samples import Samples
from vqa_pipe.heads.vocabulary import NO_ANSWER
from vqa_pipe.manifests.questions import Question
from vqa_pipe.manifests.video import Video


@dataclass(frozen=True)
class Answer:
    text: str
    confidence: float  # from 0 to 1
    start: float  # seconds: the event most attended to
    end: float


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    truth_probability: float  # what the head gave the table's answer


class Answerer:
    """A run, loaded once to answer any number of questions. `record` is its `RunRecord`."""

    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.record, weights = read_run_and_weights(folder)
        head = head_class(self.record.settings.head)
        try:
            self._settings = head.Settings.parse(self.record.settings.head_settings)
        except UsageError as error:
            raise VqaPipeError(f"this release of vqa-pipe cannot use the run {folder}: {error}") from None
        try:
            self._head = head(self._settings, self.record.widths, self.record.vocabulary)
            self._head.load_state_dict(safetensors.torch.load(weights))
        except (RuntimeError, SafetensorError):
            raise damaged(folder, f"its weights do not fit the model that {RECORD} describes") from None
        self._head.to(self.device).eval()

    def answer(self, questions: Sequence[Question], videos: Mapping[str, Video]) -> list[Answer | None]:
        """One answer per question, in order; None where its video is not in `videos`.

        A video that is there but lacks the run's streams or events raises `MissingStreamError`.
        """
        ids = dict.fromkeys(question.video_id for question in questions)
        present = {video_id for video_id in ids if self._check(videos.get(video_id))}
        budget = replace(self._settings, cache_mb=0)  # `predict` takes the videos one after another
        samples = Samples(videos, list(self.record.widths), self.record.vocabulary, budget)
        answerable = [question for question in questions if question.video_id in present]
        outcomes = iter(
            predict(self._head, answerable, samples, self.record.settings.batch_size, self.device)
        )
        return [next(outcomes).answer if question.video_id in present else None for question in questions]

    def _check(self, video: Video | None) -> bool:
        if video is None:
            return False
        for kind, width in self.record.widths.items():
            if (found := video.stream(kind).arrays["features"].shape[1]) != width:
                raise VqaPipeError(
                    f"video {video.video_id!r} has {found}-d {kind} features, but the run was trained on "
                    f"{width}-d ones; extract it with the run's model"
                )
        video.stream("events")
        return True


@torch.no_grad()
def predict(
    head: Head, questions: Sequence[Question], samples: Samples, batch_size: int, device: torch.device
) -> list[Outcome]:
    """One outcome per question, in order, from a head in evaluation mode and in float32."""
    order = sorted(range(len(questions)), key=lambda each: questions[each].video_id)
    outcomes: list[Outcome] = []
    for group in chunks([questions[each] for each in order], batch_size):
        batch = collate(group, samples, device)
        prediction = head(batch)
        spans = batch.events[batch.videos, prediction.attention.argmax(dim=1)]
        outcomes += _outcomes(group, batch, prediction.log_probabilities(batch.allowed).exp(), spans, samples)
    by_position = dict(zip(order, outcomes, strict=True))
    return [by_position[each] for each in range(len(questions))]


def _outcomes(
    questions: Sequence[Question], batch: Batch, probabilities: Tensor, spans: Tensor, samples: Samples
) -> Iterator[Outcome]:
    rows = zip(questions, probabilities.cpu().numpy(), batch.targets.tolist(), spans.tolist(), strict=True)
    for question, chances, target, (start, end) in rows:
        best = int(chances.argmax())
        text, confidence = samples.vocabulary.answers[best], float(chances[best])
        if choices := samples.vocabulary.known_choices(question):
            text = choices.get(best, text)
        elif question.choices:  # training saw none of them, so this is a guess
            text, confidence = question.choices[0], 1 / len(question.choices)
        truth = 0.0 if target == NO_ANSWER else float(chances[target])
        yield Outcome(Answer(text, confidence, start, end), truth)

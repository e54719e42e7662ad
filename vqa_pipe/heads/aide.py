"""What a head consults besides its own weights: frozen models, and knowledge that its run keeps."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch

from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.manifests.question import Question


class Aide:
    """Hooks that run outside the model, and are not trained. Only ROCK and its baselines override them."""

    def __init__(self, settings: Any, device: torch.device) -> None:
        self.models: dict[str, str] = {}  # by role, the digest of each one's weights

    def prepare(self, table: Sequence[Question], used: Sequence[Question]) -> None:
        """Get ready to train and validate on `used`, which are among `table`."""

    def inputs(self, used: Sequence[Question]) -> dict[str, Any]:
        """By name, what it reads for these questions, as JSON. Training resumes only if it is the same."""
        return {}

    def texts(self, train: Sequence[Question]) -> list[str]:
        """Texts whose words the head must know."""
        return []

    def files(self) -> dict[str, bytes]:
        """By name, what the run must keep."""
        return {}

    def restore(self, files: Mapping[str, bytes], changed: Collection[str]) -> None:
        """Get ready to answer, from a run's `files` and the settings that were `changed` since training."""

    def expect(self, questions: Sequence[Question]) -> None:
        """Check, and get ready for, the questions that are about to be answered."""

    def consult(self, questions: Sequence[Question], vocabulary: Vocabulary) -> Any:
        """Anything more that the head needs for these questions. It becomes `Batch.notes`."""

    def knowledge(self, question: Question) -> tuple[str, ...] | None:
        """The facts that the head was given, if it is a head that takes any."""
        return None

    def report(self, questions: Sequence[Question]) -> dict[str, Any]:
        """Figures for `evaluate`."""
        return {}

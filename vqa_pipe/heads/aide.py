"""What a head consults besides its own weights: frozen models, and knowledge that its run keeps."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch

from vqa_pipe.heads.vocabulary import Vocabulary
from vqa_pipe.manifests.questions import Question


class Aide:
    """An aide learns nothing. This one, which most heads have, does nothing either."""

    def __init__(self, settings: Any, device: torch.device) -> None:
        self.models: dict[str, str] = {}  # by role, the digest of each one's weights

    def prepare(self, table: Sequence[Question], used: Sequence[Question]) -> None:
        """Get ready to train and validate on `used`, which are among `table`."""

    def essence(self, used: Sequence[Question]) -> dict[str, Any]:
        """By name, JSON that changes when what it would tell of these questions does."""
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
        """These are about to be answered."""

    def consult(self, questions: Sequence[Question], vocabulary: Vocabulary) -> Any:
        """The `notes` of these questions' batch."""

    def knowledge(self, question: Question) -> tuple[str, ...] | None:
        """The facts that the head was given, if it is a head that takes any."""
        return None

    def report(self, questions: Sequence[Question]) -> dict[str, Any]:
        """Figures for `evaluate`."""
        return {}

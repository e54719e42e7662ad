"""When to stop training, and which epoch's weights to keep."""

import math

NOISE_IN_QUESTIONS = 2
LEAST_GAIN = 0.1  # percentage points


class EarlyStopping:
    """Judges epochs by their merit: the mean sharpened probability of the right answers, in percent.

    Accuracy moves in jumps on a small set, and the loss is ruled by its few confident mistakes. The
    merit is smooth and bounded. Even so an early peak may be luck, so the latest epoch that is within
    two questions' worth of the peak is the one kept.
    """

    def __init__(self, questions: int, patience: int) -> None:
        self._noise = 100 * NOISE_IN_QUESTIONS / max(questions, 1)
        self._patience = patience
        self._peak = -math.inf
        self._stale = 0

    def keeps(self, merit: float | None) -> bool:
        """Record an epoch, and say whether it replaces the kept one. None means no validation."""
        if merit is None:
            return True
        if merit >= self._peak + LEAST_GAIN:
            self._peak, self._stale = merit, 0
        else:
            self._stale += 1
        return merit >= self._peak - self._noise

    @property
    def exhausted(self) -> bool:
        return self._stale >= self._patience

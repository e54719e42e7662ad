"""How much each stream counts, chosen on validation.

Every stream can learn the training videos by heart, so training cannot tell which ones generalise. Stream
dropout has taught the head to read any mixture of them.
"""

from collections.abc import Callable

from torch import Tensor

from vqa_pipe.heads.training.epochs import Validation
from vqa_pipe.heads.training.stopping import LEAST_GAIN

MOST_DOUBLINGS = 3


def balance(shares: Tensor, validate: Callable[[], Validation]) -> Validation:
    """Double the share that adds most to the merit, for as long as one does. `shares` change in place."""
    best = validate()
    for _ in range(MOST_DOUBLINGS):
        trials = []
        for share in shares:
            share *= 2
            trials.append(validate())
            share /= 2
        stream = max(range(len(shares)), key=lambda each: trials[each].merit or 0)
        if (trials[stream].merit or 0) < (best.merit or 0) + LEAST_GAIN:
            break
        shares[stream] *= 2
        best = trials[stream]
    return best

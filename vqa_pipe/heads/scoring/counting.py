"""TGIF-QA's repetition count, which is judged by its squared error."""

from vqa_pipe.manifests.question import Predicted

WORST = 100.0  # the squared error between 0 and 10, the least and greatest counts
_LARGEST = 1e6


def squared_error(count: str, prediction: Predicted) -> float:
    """A prediction that is missing, or is not a number, is as bad as the worst count."""
    try:
        number = float(str(prediction))
    except ValueError:
        return WORST
    return (number - float(count)) ** 2 if abs(number) < _LARGEST else WORST


def closeness(count: str, prediction: Predicted) -> float:
    """From 0 to 1, such that the mean in percent is 100 minus the mean squared error."""
    return max(1 - squared_error(count, prediction) / WORST, 0.0)

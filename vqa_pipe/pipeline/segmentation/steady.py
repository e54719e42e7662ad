"""Central objects without the detector's flicker."""

import numpy as np

SMOOTHING_SECONDS = 1.25
ARRIVES, LEAVES = 0.6, 0.2  # shares of that time in which a class is central


def steady_objects(central: np.ndarray, rate: float) -> np.ndarray:
    """(R, classes) bool from the same, where `rate` is detections a second.

    A class arrives once it is central most of the time, and leaves only once it hardly is. While the centre
    is empty, the objects that were last there stay.
    """
    reach = int(SMOOTHING_SECONDS * rate / 2)
    rows = np.arange(len(central))
    first, stop = (rows - reach).clip(0), (rows + reach + 1).clip(max=len(rows))
    steady = np.zeros_like(central)
    for label in np.flatnonzero(central.any(axis=0)):
        sightings = np.concatenate([[0], central[:, label].cumsum()])
        share = (sightings[stop] - sightings[first]) / (stop - first)
        steady[:, label] = (share >= ARRIVES)[_latest((share >= ARRIVES) | (share <= LEAVES))]
    return steady[_latest(np.count_nonzero(steady, axis=1) > 0)]


def _latest(marked: np.ndarray) -> np.ndarray:
    """(R,) for each row, the last marked row up to it. Before any, the first marked row."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), marked.argmax()))

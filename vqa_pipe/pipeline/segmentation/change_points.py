"""Cut a sequence of vectors where its mean changes, in one pass and in time linear in its length."""

from collections.abc import Iterable

import numpy as np

RIVALS = 16  # starts for the latest piece that stay under consideration, besides those too recent to judge


def change_points(vectors: Iterable[np.ndarray], penalty: float, shortest: int) -> list[int]:
    """The rows that begin new pieces, none of which has fewer than `shortest` rows.

    They minimise the squared distances from each (D,) vector to its piece's mean, plus `penalty` per cut.
    This is optimal partitioning, except that it keeps only the cheapest few starts for the latest piece.
    That bounds the work per row without bounding the length of a piece.
    """
    slots = shortest + RIVALS
    starts = np.zeros(slots, int)
    costs = np.full(slots, np.inf)  # of all rows so far, if the latest piece began at that start
    means = np.zeros((slots, 0), np.float32)
    best_starts = [0]  # by n: where the last piece begins, in the best partition of the first n rows
    free, cost_so_far = 0, 0.0
    for row, vector in enumerate(vectors):
        if row == 0:
            means, steps = np.zeros((2, slots, len(vector)), np.float32)
        starts[free], costs[free] = row, cost_so_far + penalty

        # Welford's update, which stays accurate over hours of rows.
        lengths = row + 1 - starts
        np.subtract(vector, means, out=steps)
        costs += np.vecdot(steps, steps) * (1 - 1 / lengths)
        steps /= lengths[:, None].astype(np.float32)
        means += steps

        ripe = lengths >= shortest
        finished = np.where(ripe, costs, np.inf)
        best = finished.argmin()
        cost_so_far = finished[best]
        best_starts.append(int(starts[best]) if cost_so_far < np.inf else 0)
        free = int(np.where(ripe | np.isinf(costs), costs, -np.inf).argmax())

    cuts = [best_starts[-1]]
    while cuts[-1]:
        cuts.append(best_starts[cuts[-1]])
    return cuts[::-1][1:]

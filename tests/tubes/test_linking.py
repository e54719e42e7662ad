import tracemalloc

import numpy as np
import pytest

from vqa_pipe.heads.tuber.linking import Tubelets, link

STEP = 0.25


def window(start, *actors):
    """Each actor is its x at each of four frames, its switch, and its two classes' scores."""
    xs, switch, scores = (np.array(column, float) for column in zip(*actors, strict=True))
    boxes = xs[..., None] * [1, 0, 1, 0] + [0, 0.2, 0.2, 0.8]
    return Tubelets(start + (np.arange(4) + 0.5) * STEP, boxes, switch, scores)


def linked(windows, duration, max_gap=0.3):
    tubes = link(windows, ["hop", "spin"], STEP, duration, max_gap)
    return sorted((tube.label, tube.start, tube.end, round(float(tube.boxes[-1, 0]), 2)) for tube in tubes)


def test_actors_are_followed_whichever_query_finds_them_and_trimmed_by_the_switch():
    on, hop = [1] * 4, [0.9, 0]
    windows = [
        window(0, ([0.1, 0.1, 0.15, 0.2], [0, 0, 1, 1], hop), ([0.7] * 4, on, hop)),
        window(1, ([0.7] * 4, [1, 0, 0, 0], hop), ([0.25, 0.3, 0.35, 0.4], on, hop)),
        window(2, ([0.4] * 4, on, [0, 0.9]), ([0.41] * 4, on, [0, 0.5])),
    ]
    assert linked(windows, 3) == [("hop", 0, 1.25, 0.7), ("hop", 0.5, 2, 0.4), ("spin", 2, 3, 0.4)]


def test_a_short_gap_is_bridged_and_a_faint_tubelet_does_not_prolong_a_sure_tube():
    def spans(switch, score):
        windows = [window(0, ([0.1] * 4, [1] * 4, [0.9, 0])), window(1, ([0.1] * 4, switch, [score, 0]))]
        return [tube[1:3] for tube in linked(windows, 2)]

    assert spans([0, 1, 1, 1], 0.8) == [(0, 2)]
    assert spans([0, 0, 1, 1], 0.8) == [(0, 1), (1.5, 2)]
    assert spans([1, 1, 1, 1], 0.05) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("seed", range(20))
def test_tubes_rise_in_time_and_stay_inside_the_video(seed):
    rng = np.random.default_rng(seed)
    duration = rng.uniform(0, 1 if seed % 4 == 0 else 5) * (seed > 0)
    starts = [*range(int(duration)), max(duration - 1, 0)]  # the last window overlaps, as a stored one does
    windows = [
        window(start, *((rng.uniform(-0.1, 1, 4), rng.random(4) + 0.2, rng.random(2)) for _ in range(5)))
        for start in starts
    ]
    tubes = list(link(windows, ["hop", "spin"], STEP, duration, 0.3))
    assert tubes
    for tube in tubes:
        assert 0 <= tube.start <= tube.end <= duration and (np.diff(tube.times) > 0).all()
        assert tube.boxes.min() >= 0 and tube.boxes.max() <= 1


def test_memory_does_not_grow_with_the_video():
    def peak(seconds):
        windows = (window(at, ([0.1] * 4, [at % 3 > 0] * 4, [0.9, 0.5])) for at in range(seconds))
        tracemalloc.start()
        assert sum(1 for _ in link(windows, ["hop", "spin"], STEP, seconds, 0.3)) == 2 * seconds // 3
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(450) < peak(45) + 50_000

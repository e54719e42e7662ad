"""Where each method cuts."""

import numpy as np
import pytest

from tests.segmentation.scenes import box, centred, cuts, frames, regions, shots
from vqa_pipe.pipeline.segmentation.appearance import BLOCK_ROWS
from vqa_pipe.pipeline.segmentation.change_points import change_points


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a", []),
        ("a a a", []),
        ("a a b b", [2]),
        ("a ab b b", [2]),  # b overlaps its neighbour, but was not there from the start
        ("ab b bc c", [3]),
        ("ab a b", [2]),
        ("a b ab a", [1, 3]),
        ("a - a", [1, 2]),
        ("- - -", [1, 2]),  # an empty set meets nothing, not even another
    ],
)
def test_algorithm_1(text, rows):
    assert cuts("objects", regions(centred(text), fps=1)) == rows


def test_algorithm_1_ignores_what_is_not_in_focus():
    assert cuts("objects", regions([[box("a")], [box("b"), box("a", x=0.9)]])) == [0.25]


@pytest.mark.parametrize(("rows", "expected"), [(1, []), (8, []), (9, [2]), (17, [2, 4])])
def test_windows(rows, expected):
    assert cuts("windows", frames(shots(rows))) == expected


FLICKERING = centred("a a - a ac a a - a b a a " + "- - - - - - - - a a - a " + "d d - d de d c d d - d d")


def test_the_default_survives_the_flicker_that_shatters_algorithm_1():
    assert len(cuts("objects", regions(FLICKERING))) > 15
    assert cuts("changes", regions(FLICKERING)) == pytest.approx([6], abs=0.5)
    assert cuts("changes", regions(FLICKERING), frames(shots(24, 12))) == [6]


def test_random_detections_do_not_cut_a_static_video():
    rng = np.random.default_rng(0)
    rows = [
        [box("a")] * (rng.random() < 0.7) + [box(c) for c in "bcd" if rng.random() < 0.1] for _ in range(400)
    ]
    assert cuts("changes", regions(rows), frames(shots(400))) == []


@pytest.mark.parametrize("fps", [2, 4, 12])
def test_frames_alone_give_the_same_cuts_at_any_rate(fps):
    assert cuts("changes", frames(shots(2 * fps, fps, 30 * fps, 3 * fps), fps)) == [2, 3, 33]


def test_frames_place_a_cut_that_slower_regions_also_see():
    assert cuts("changes", regions(centred("a a a b b b"), fps=1), frames(shots(9, 15))) == [2.25]


def test_a_lasting_change_of_object_cuts_where_frames_show_none():
    assert cuts("changes", regions(centred("a " * 40 + "b " * 40)), frames(shots(80))) == [10]


def test_regions_alone_at_a_low_rate():
    assert cuts("changes", regions(centred("a a - a b b - b"), fps=1)) == [4]


def test_a_flash_is_not_an_event_of_its_own():
    assert np.diff(cuts("changes", frames(shots(20, 1, 20)))).min(initial=1) >= 1


def test_an_event_may_be_longer_than_a_block():
    assert cuts("changes", frames(shots(2 * BLOCK_ROWS + 4, 8))) == [BLOCK_ROWS / 2 + 1]


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_frame_without_a_direction_does_not_spoil_the_rest(value):
    features = shots(12, 12, 12)
    features[5] = value
    assert cuts("changes", frames(features)) == [3, 6]


def test_settings_give_fewer_events():
    stream = frames(shots(8, 8, 8, 8))
    assert cuts("changes", stream) == [2, 4, 6]
    assert cuts("changes", stream, min_length=4) == [4]
    assert cuts("changes", stream, min_length=60) == cuts("changes", stream, penalty=100) == []


def optimal_partition(vectors, penalty, shortest):
    best = {0: (0, [])}
    for stop in range(shortest, len(vectors) + 1):
        best[stop] = min(
            (cost + penalty + vectors[start:stop].var(axis=0).sum() * (stop - start), [*starts, start])
            for start, (cost, starts) in best.items()
            if stop - start >= shortest
        )
    return best[len(vectors)][1][1:]


@pytest.mark.parametrize("seed", range(8))
def test_change_points_agree_with_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    vectors = shots(*rng.integers(1, 25, 6), noise=1, seed=seed).astype(np.float32)
    shortest = int(rng.integers(1, 6))
    assert change_points(vectors, 60, shortest) == optimal_partition(vectors, 60, shortest)

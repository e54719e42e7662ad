"""Focal attention: equation 2 of the Env-QA paper."""

import numpy as np
import pytest

from tests.segmentation.scenes import box, centred, regions, scene
from vqa_pipe.pipeline.segmentation.scene import POOLING_ROWS

MIDDLE, ABOVE, CORNER = box("a"), box("b", y=0.1), box("c", x=0.9, y=0.9)


def weights(rows, **settings):
    return scene(regions(rows), **settings).weights.tolist()


def pooled(focus):
    return np.concatenate(list(focus.pooled()))


def test_a_box_in_focus_weighs_epsilon_and_another_the_rest():
    assert weights([[MIDDLE, CORNER]], epsilon=0.7) == pytest.approx([0.7, 0.3])


def test_each_frame_is_normalised_by_itself():
    found = weights([[MIDDLE, ABOVE, CORNER], [], [ABOVE, CORNER], [MIDDLE]])
    assert found == pytest.approx([0.8 / 1.2, 0.2 / 1.2, 0.2 / 1.2, 0.5, 0.5, 1])


def test_the_focus_is_round():
    assert weights([[box("a", 0.67, 0.67), box("b", 0.68, 0.68)]]) == pytest.approx([0.8, 0.2])


def test_the_band_ignores_height():
    row = [MIDDLE, ABOVE, box("c", x=0.58)]
    assert weights([row], focus="band", tau=0.075, epsilon=1) == [0.5, 0.5, 0]


def test_a_weak_detection_has_weight_but_is_not_a_central_object():
    focus = scene(regions([[box("a", score=0.3), box("b")]]))
    assert focus.weights.tolist() == [0.5, 0.5]
    assert np.flatnonzero(focus.central[0]).tolist() == [1]


@pytest.mark.parametrize("rows", [[[ABOVE, CORNER]], [[], []]], ids=["nothing in focus", "no regions"])
def test_with_no_weight_to_share_the_pooled_vector_is_zero(rows):
    focus = scene(regions(rows), epsilon=1)
    assert not focus.weights.any()
    np.testing.assert_array_equal(pooled(focus), np.zeros((len(rows), 4)))


def test_pooling_is_the_weighted_sum_in_every_block():
    focus = scene(regions([[MIDDLE, CORNER], [], [ABOVE]] * POOLING_ROWS))
    expected = [focus.weights[frame.rows] @ frame.features for frame in focus.video.regions]
    np.testing.assert_allclose(pooled(focus), expected, rtol=1e-5)


def test_an_event_names_its_three_commonest_central_objects():
    objects = scene(regions(centred("abcd bcd cd d e -"))).objects(np.array([[0, 1], [1, 1.25], [1.25, 1.5]]))
    assert objects.tolist() == [[3, 2, 1], [4, -1, -1], [-1, -1, -1]]

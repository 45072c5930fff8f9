import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from whybt.signals.thresholds import Thresholds


@given(
    arrays(float, array_shapes(max_dims=2, min_side=0, max_side=40), elements=st.sampled_from([-1, 0, 1, 2])),
    st.sampled_from([Thresholds(1, -1), Thresholds(0, 0), Thresholds(0, -2)]),
)
def test_a_position_is_held_from_each_up_to_the_next_down(scores, thresholds):
    expected = np.zeros(scores.shape, bool)
    for place in np.ndindex(scores.shape):
        before = place[-1] > 0 and expected[(*place[:-1], place[-1] - 1)]
        direction = thresholds.direction(scores[place])
        expected[place] = direction == "up" or (direction == "neutral" and before)

    assert np.array_equal(thresholds.held(scores), expected)
    assert np.array_equal(thresholds.held(np.asfortranarray(scores)), expected)

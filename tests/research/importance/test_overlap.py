from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whybt import InputError, rank_biased_overlap
from whybt.research.importance.overlap import by_chance

RANKINGS = st.lists(st.integers(0, 12), unique=True, max_size=10)


@pytest.mark.parametrize(
    ("first", "second", "persistence", "expected"),
    [
        ("abc", "abc", 0.9, 1),
        ("abc", "xyz", 0.9, 0),
        # The agreements at depths 1, 2 and 3 are 0, 1 and 1. The last goes on for ever.
        ("abc", "bac", 0.9, 0.1 * (0 + 0.9 * 1 + 0.81 * 1) + 0.729 * 1),
        # 1, 1/2 and 2/3.
        ("abc", "acx", 0.5, 0.5 * (1 + 0.5 * 1 / 2 + 0.25 * 2 / 3) + 0.125 * 2 / 3),
        # 0, 0, 2/3 and 1.
        ("abcd", "dcba", 0.9, 0.1 * (0.81 * 2 / 3 + 0.729 * 1) + 0.6561 * 1),
        # 0 and 1/2. At depth 3 two are shared, and the unseen third of the short one counts as 1/2.
        ("ab", "bxa", 0.8, 0.2 * (0.8 * 1 / 2 + 0.64 * 2.5 / 3) + 0.512 * 2.5 / 3),
    ],
)
def test_values_worked_out_by_hand(first, second, persistence, expected):
    assert rank_biased_overlap(first, second, persistence) == pytest.approx(expected, abs=1e-15)


@given(RANKINGS.filter(len), RANKINGS.filter(len), st.floats(0.05, 0.99))
def test_it_equals_equation_32_of_its_paper(first, second, p):
    s, long = sorted(map(len, (first, second)))
    x = [len(set(first[:d]) & set(second[:d])) for d in range(long + 1)]
    sums = sum(x[d] / d * p**d for d in range(1, long + 1)) + sum(
        x[s] * (d - s) / (s * d) * p**d for d in range(s + 1, long + 1)
    )
    expected = (1 - p) / p * sums + ((x[long] - x[s]) / long + x[s] / s) * p**long
    assert (
        rank_biased_overlap(first, second, p)
        == rank_biased_overlap(second, first, p)
        == pytest.approx(expected)
    )


@pytest.mark.parametrize("items", [2, 3, 5])
def test_chance_is_the_mean_over_all_orders(items):
    overlaps = [rank_biased_overlap(range(items), order) for order in permutations(range(items))]
    assert by_chance(items) == pytest.approx(np.mean(overlaps))


@pytest.mark.parametrize("arguments", [("aa", "ab"), ("a", "b", 1.0), ("a", "b", float("nan"))])
def test_repeats_and_impossible_persistence_are_refused(arguments):
    with pytest.raises(InputError):
        rank_biased_overlap(*arguments)

from fractions import Fraction

import numpy as np
import pytest

from whybt.signals.edge_choice import NO_EDGE, choose_edge, months_needed


def plain_choice(returns, active, share):
    returns, ranked = [Fraction(each) for each in returns], []
    for edge, column in enumerate(active.T):
        own = [value for value, on in zip(returns, column, strict=True) if on]
        if len(own) >= share * len(returns) and own and sum(own) / len(own) > sum(returns) / len(returns):
            wins = Fraction(sum(value > 0 for value in own), len(own))
            ranked.append((wins, sum(own) / len(own), len(own), -edge))
    return -max(ranked)[-1] if ranked else NO_EDGE


@pytest.mark.parametrize("months", [1, 4, 12, 48])
def test_a_batch_equals_a_plain_version_in_exact_fractions(months):
    rng = np.random.default_rng(months)
    # Few distinct returns, so that ties are common.
    returns = rng.integers(-2, 3, (150, months)) / 16
    active = rng.random((150, months, 6)) < [0.1, 0.3, 0.5, 0.5, 0.9, 1]
    expected = [plain_choice(*each, 0.25) for each in zip(returns, active, strict=True)]
    assert choose_edge(returns, active).edge.tolist() == expected
    shared = [plain_choice(each, active[0], 0.5) for each in returns]
    assert choose_edge(returns, active[0], 0.5).edge.tolist() == shared


def test_a_rare_edge_loses_to_a_common_one_as_in_the_paper():
    returns = np.array([0.05] * 20 + [-0.04] * 28)
    active = np.zeros((48, 3), bool)
    active[:2, 0], active[4:31, 1], active[:, 2] = True, True, True
    choice = choose_edge(returns, active)
    assert choice.edge == 1
    assert choice.months.tolist() == [2, 27, 48]
    assert choice.qualifies.tolist() == [False, True, False]
    assert choice.win_rate == pytest.approx([1, 16 / 27, 20 / 48])
    assert choice.mean_return[1] == pytest.approx(returns[4:31].mean())


def test_edges_that_are_always_or_never_active_are_not_chosen():
    returns = np.random.default_rng(0).normal(0, 0.1, (500, 48))
    assert (choose_edge(returns, np.tile([True, False], (48, 1))).edge == NO_EDGE).all()


def test_enough_months_round_up():
    assert [months_needed(48), months_needed(13), months_needed(100, 0.07), months_needed(5, 0)] == [
        12,
        4,
        7,
        1,
    ]

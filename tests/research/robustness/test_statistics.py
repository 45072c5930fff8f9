"""Each statistic against a published example, or a slow and plain version."""

import math
from itertools import combinations
from statistics import fmean, median, pstdev

import numpy as np
import pytest
from arch.bootstrap import SPA, StationaryBootstrap
from scipy import stats

from whybt.research.robustness import selection
from whybt.research.robustness.filters import against_random_months, shuffles
from whybt.research.robustness.resampling import REPLICATIONS, Resamples, best_of, interval, p_values
from whybt.research.robustness.timing import untimed


@pytest.mark.parametrize(
    ("trials", "skewness", "kurtosis", "published"),
    [(100, -3, 10, 0.9004), (46, -3, 10, 0.9505), (88, 0, 3, 0.9505)],
)
def test_deflated_sharpe_gives_bailey_and_lopez_de_prados_example(trials, skewness, kurtosis, published):
    hurdle = selection.expected_best_sharpe(trials, 0.5 / 250)
    found = selection.deflated_sharpe(2.5 / math.sqrt(250), hurdle, 1250, skewness, kurtosis)
    assert round(found, 4) == published
    assert trials != 100 or round(hurdle, 4) == 0.1132


def plain_overfitting(returns, count):
    def ratios(blocks):
        return [fmean(each) / pstdev(each) if any(each) else 0 for each in np.vstack(blocks).T.tolist()]

    blocks, outcomes = np.array_split(returns, count), []
    for half in combinations(range(count), count // 2):
        before = ratios([blocks[each] for each in half])
        after = ratios([blocks[each] for each in range(count) if each not in half])
        place = stats.rankdata(after)[before.index(max(before))] / (len(after) + 1)
        outcomes.append((1 - np.sign(math.log(place / (1 - place)))) / 2)
    return fmean(outcomes), len(outcomes)


@pytest.mark.parametrize(("months", "candidates", "blocks"), [(12, 4, 6), (19, 5, 8), (17, 8, 8)])
def test_overfitting_equals_the_papers_logits(months, candidates, blocks):
    returns = np.random.default_rng(months).normal(size=(months, candidates))
    returns[: months // 2, 0] = 0
    assert selection.overfitting(returns) == pytest.approx(plain_overfitting(returns, blocks))


def test_overfitting_is_a_half_for_noise_and_nothing_for_a_clear_winner():
    noise = np.random.default_rng(0).normal(size=(60, 20, 10))
    assert fmean(selection.overfitting(each)[0] for each in noise) == pytest.approx(0.5, abs=0.08)
    assert selection.overfitting(np.vstack(noise[:3]) + np.eye(10)[3] * 2) == (0, 12_870)


def test_superiority_is_archs_p_value_for_the_best_and_higher_for_the_others():
    gains = np.random.default_rng(3).normal(size=(64, 5)) + np.array([0.45, 0.25, 0, -0.2, -1])
    gains = gains[:, np.argsort(-gains.mean(axis=0))]
    test = SPA(np.zeros(64), -gains, 4, 1000, seed=1)
    test.compute()
    best = selection.superiority(gains, 1)
    assert best == pytest.approx(test.pvalues["consistent"], abs=0.002)
    assert best < 0.05 < selection.superiority(gains[:, [2, 0, 1, 3, 4]], 1) < 1
    assert selection.superiority(-gains[:, :1], 1) == 1


def test_superiority_alone_is_near_a_t_test():
    gains = np.random.default_rng(5).normal(0.08, 1, (400, 1))
    expected = stats.ttest_1samp(gains[:, 0], 0, alternative="greater").pvalue
    assert 0.02 < expected < 0.4
    assert selection.superiority(gains, 0) == pytest.approx(expected, abs=0.04)


def test_intervals_are_archs_percentile_intervals():
    series = np.random.default_rng(0).standard_t(4, 216)
    bounds = StationaryBootstrap(6, series, seed=7).conf_int(np.mean, REPLICATIONS, method="percentile")
    found = interval(series.mean(), Resamples.of(216, 7).means(series))
    assert [found["low"], found["high"]] == pytest.approx(bounds.ravel())


def test_the_test_of_a_mean_equals_a_loop_over_resamples():
    series, resamples = np.random.default_rng(1).normal(0.15, 1, (100, 3)), Resamples.of(100, 0)
    observed = series[:, 0].mean() / series[:, 0].std()
    null = [
        (series[rows].mean(axis=0) - series.mean(axis=0)) / series[rows].std(axis=0)
        for rows in resamples.indices
    ]
    reached = sum(each[0] >= observed for each in null), sum(max(each) >= observed for each in null)
    assert 0 < reached[0] < reached[1]
    assert resamples.positive_mean(series) == pytest.approx([(n + 1) / (REPLICATIONS + 1) for n in reached])


def test_a_result_beyond_every_replication_can_survive_many_trials():
    null = np.random.default_rng(0).normal(size=(REPLICATIONS, 4))
    assert best_of(p_values(6, null)[1], 1000) < 0.001
    assert best_of(p_values(3.8, null)[1], 1000) > 0.05
    assert best_of(0.01, 20) == pytest.approx(1 - 0.99**20)


def test_the_untimed_holder_is_invested_as_much_and_knows_no_future():
    exposure = np.random.default_rng(0).random(200).round()
    holder, plain = untimed(exposure), []
    for step in range(199):
        instalments = [(exposure[each] - exposure[: each + 1].mean()) / (199 - each) for each in range(step)]
        plain.append(exposure[: step + 1].mean() + sum(instalments))
    assert holder[:-1] == pytest.approx(plain)
    assert holder.sum() == pytest.approx(exposure.sum())
    assert untimed(np.append(exposure[:120], np.ones(80)))[:120] == pytest.approx(holder[:120])


def test_buying_low_in_a_random_walk_is_no_skill():
    moves = np.random.default_rng(0).normal(size=(1000, 400))
    exposure = (moves.cumsum(axis=1) - moves < 0) * 1.0
    gains = ((exposure - np.apply_along_axis(untimed, 1, exposure)) * moves).sum(axis=1)
    over_the_average = ((exposure - exposure.mean(axis=1, keepdims=True)) * moves).sum(axis=1)
    assert abs(stats.ttest_1samp(gains, 0).statistic) < 2.5
    assert stats.ttest_1samp(over_the_average, 0).statistic > 10


def spells(random, months, edges):
    """Edges that last ten months on average."""
    return (random.integers(2, size=edges) + (random.random((months, edges)) < 0.1).cumsum(axis=0)) % 2 == 1


def test_the_test_of_a_filter_equals_a_loop_over_shuffles():
    random = np.random.default_rng(2)
    returns, active, orders = random.normal(size=36), spells(random, 36, 4), shuffles(36, 0)
    assert (np.sort(orders, axis=1) == np.arange(36)).all()
    assert (np.diff(orders) % 36 == 1).sum(axis=1).min() >= 33
    leads = np.array([[returns[order][on].mean() - returns.mean() for on in active.T] for order in orders])
    own, null = (returns[active[:, 0]].mean() - returns.mean()) / leads[:, 0].std(), leads / leads.std(axis=0)
    reached = (null[:, 0] >= own - 1e-9).sum(), (null.max(axis=1) >= own - 1e-9).sum()
    expected = [(each + 1) / (REPLICATIONS + 1) for each in reached]
    assert against_random_months(returns[None], active[None], 0) == pytest.approx(expected)


@pytest.mark.parametrize("persistence", [0.0, 0.4])
def test_the_best_of_twenty_lasting_edges_seldom_passes_by_chance(persistence):
    random, found = np.random.default_rng(0), []
    for seed in range(200):
        returns, active = random.standard_t(4, 60), spells(random, 60, 20)
        for month in range(1, 60):
            returns[month] += persistence * returns[month - 1]
        best = ((returns - returns.mean()) @ active / np.maximum(active.std(axis=0), 1e-9)).argmax()
        found.append(against_random_months(returns[None], np.roll(active, -best, axis=1)[None], seed))
    alone, adjusted = (np.array(found) <= 0.05).mean(axis=0)
    assert alone > 0.4
    assert adjusted <= 0.075


def test_a_filter_that_picks_good_months_passes():
    random = np.random.default_rng(1)
    active = spells(random, 60, 20)
    active[:, 0] = np.arange(60) % 7 < 3
    returns = random.normal(size=(9, 60)) + 1.5 * active[:, 0]
    assert median(against_random_months(each[None], active[None], 0)[1] for each in returns) < 0.02

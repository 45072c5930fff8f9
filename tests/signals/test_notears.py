from graphlib import TopologicalSorter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from tests.markets import feature_rows, random_candles
from whybt.market.times import parse_period
from whybt.signals.catalogue import OPEN_FILTER_FEATURES as FEATURES
from whybt.signals.linear import feature_graph, standardise
from whybt.signals.notears import solve

ALPHAS = np.geomspace(0.1, 0.0001, 50)


def fit(rows, labels, alphas):
    return solve(FEATURES[: rows.shape[1]], rows, labels, alphas)


def optimality_error(model, rows, labels, alpha):
    residual = np.exp(-np.logaddexp(0, -model.score(rows))) - labels
    gradient = standardise(rows)[0].T @ residual / len(rows)
    penalty, used = alpha / (rows.shape[1] + 1), model.weights != 0
    errors = np.where(used, np.abs(gradient + penalty * np.sign(model.weights)), np.abs(gradient) - penalty)
    return max(errors.max(), abs(residual.mean()))


def awkward_rows(random, count, width):
    """Heavy tails, and columns that are constant, repeated, sums of others or all but equal."""
    rows = random.standard_t(random.choice([1, 30]), (count, width))
    for column in range(1, width):
        rows[:, column] = [
            np.full(count, 0.1),
            rows[:, random.integers(column)],
            rows[:, :column] @ random.integers(-1, 2, column),
            rows[:, 0] + 10.0 ** -random.integers(2, 13) * random.normal(size=count),
            *[rows[:, column]] * 4,
        ][random.integers(8)]
    return rows


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([4, 12, 60, 400]), st.integers(1, 20), st.booleans())
def test_optimality_on_singular_and_separable_data(seed, count, width, separable):
    random = np.random.default_rng(seed)
    rows = awkward_rows(random, count, width)
    signal = rows[:, 0] + (0 if separable else random.normal(size=count))
    labels, alphas = signal > np.median(signal), random.choice([*ALPHAS, 1e-6], 5)
    for alpha, model in zip(alphas, fit(rows, labels, alphas), strict=True):
        assert optimality_error(model, rows, labels, alpha) < 1e-8
        assert not model.weights[np.ptp(rows, axis=0) == 0].any()


def test_optimality_and_exact_zeros_along_a_real_path(btc):
    window = slice(11_800, 14_540)
    rows, labels = feature_rows(btc)[window], btc.rose(window)
    models = fit(rows, labels, ALPHAS)
    assert (
        max(optimality_error(model, rows, labels, a) for model, a in zip(models, ALPHAS, strict=True)) < 1e-8
    )
    # No more weights than the rank: three features are exact sums of others.
    assert 0 < np.count_nonzero(models[0].weights) < np.count_nonzero(models[-1].weights) <= 17


@pytest.mark.parametrize("label", [True, False])
def test_one_class_gives_no_edges_and_a_finite_score_of_that_class(label):
    rows = np.random.default_rng(0).normal(size=(50, 3))
    [model] = fit(rows, np.full(50, label), [0.01])
    assert not model.weights.any()
    assert model.score(rows) == pytest.approx(np.log(101) * (1 if label else -1))


def test_the_objective_is_no_higher_than_any_causalnex_fit(shared, btc):
    table = feature_rows(btc)
    reference = pd.read_csv(shared / "reference/causalnex_fits.csv")
    assert len(reference) == 72
    for _, theirs in reference.iterrows():
        bounds = [parse_period(theirs[key]).start for key in ("first_open", "end_open_exclusive")]
        window = slice(*btc.time.searchsorted(bounds))
        rows, labels = table[window], btc.rose(window)
        [ours] = fit(rows, labels, [theirs.alpha])
        weights = np.array([ours.weights, theirs[list(FEATURES)]], float)
        scores = weights @ standardise(rows)[0].T + [[ours.intercept], [theirs.intercept]]
        losses = (np.logaddexp(0, scores) - labels * scores).mean(axis=1)
        our_objective, their_objective = losses + theirs.alpha / 21 * np.abs(weights).sum(axis=1)
        assert our_objective <= their_objective < our_objective + 0.01


def test_a_rows_score_does_not_depend_on_the_rows_beside_it():
    candles = random_candles(0, count=800)
    rows = feature_rows(candles)[200:-1]
    [model] = fit(rows, candles.rose(slice(200, None)), [0.001])
    assert model.score(rows).tolist() == [model.score(row[None])[0] for row in rows]


def assert_acyclic(graph):
    parents = {node: graph[:, node].nonzero()[0].tolist() for node in range(len(graph))}
    assert len(list(TopologicalSorter(parents).static_order())) == len(graph)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([5, 200]), st.integers(1, 12), st.sampled_from([1e-4, 0.1]))
def test_the_graph_is_exactly_acyclic(seed, count, width, alpha):
    graph = feature_graph(awkward_rows(np.random.default_rng(seed), count, width), alpha)
    assert np.isfinite(graph).all()
    assert_acyclic(graph)


@pytest.mark.parametrize("seed", range(4))
def test_the_graph_is_as_good_as_the_best_of_all_orders(seed):
    random, alpha = np.random.default_rng(seed), 0.1
    rows = standardise(random.normal(size=(300, 4)) @ random.normal(size=(4, 4)))[0]

    def objective(graph):
        return ((rows - rows @ graph) ** 2).sum() / (2 * len(rows)) + alpha / 5 * np.abs(graph).sum()

    def best_for(order):
        graph = np.zeros((4, 4))
        for place in range(1, 4):
            lasso = Lasso(alpha / 5, fit_intercept=False, tol=1e-12, max_iter=10**6)
            graph[order[:place], order[place]] = lasso.fit(
                rows[:, order[:place]], rows[:, order[place]]
            ).coef_
        return objective(graph)

    assert objective(feature_graph(rows, alpha)) == pytest.approx(min(map(best_for, permutations(range(4)))))

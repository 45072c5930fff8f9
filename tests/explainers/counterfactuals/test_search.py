from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, linprog, minimize

from tests.markets import random_candles
from whybt.explainers.counterfactuals.possible import CLOSE, HIGH, LOW, OPEN, is_possible, possible
from whybt.explainers.counterfactuals.problem import Problem, Subject, window_ranges
from whybt.explainers.counterfactuals.search import MINIMAL_SHARE, nearest
from whybt.research.forecasting.descent import descend
from whybt.research.forecasting.windows import ohlcv

LENGTH = 4
# Each row times a candle is at least 0 if the candle is possible.
ORDER = np.array(
    [np.eye(5)[a] - np.eye(5)[b] for a, b in ((HIGH, OPEN), (HIGH, CLOSE), (OPEN, LOW), (CLOSE, LOW))]
)


def posed(seed, steps=1, *, bend=0.0, gradients=True, count=5, gap=0.3, **fields):
    """A band beside the forecast of a random model, which is linear unless it has a `bend`."""
    random = np.random.default_rng(seed)
    actual = ohlcv(random_candles(seed=seed, count=count * LENGTH)).reshape(count, LENGTH, 5)
    unit, weights = window_ranges(actual), random.normal(size=(steps, LENGTH * 5))

    def linear(history, rows):
        return ((history - actual[rows]) / unit[rows]).reshape(len(rows), -1) @ weights.T

    def forecast(history, rows):
        return linear(history, rows) + bend * np.sin(3 * linear(history, rows))

    def linearised(history, rows):
        slopes = 1 + 3 * bend * np.cos(3 * linear(history, rows))
        return forecast(history, rows), lambda w: ((w * slopes) @ weights).reshape(history.shape) / unit[rows]

    low = gap * random.uniform(0.5, 1, (count, steps))
    subject = Subject(forecast, forecast, linearised if gradients else None)
    return Problem(subject, actual, low, low + 0.2, unit, np.ones((count, 1)), **fields), weights


def constraints(problem, weights, row):
    """A @ change >= b, for the band and for possible candles."""
    order = np.kron(np.eye(LENGTH), np.vstack([ORDER, np.eye(5)[4]]))
    slack = order @ (problem.actual[row] / problem.unit[row]).ravel()
    return np.vstack([weights, -weights, order]), np.concatenate(
        [problem.low[row], -problem.high[row], -slack]
    )


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_the_projection_is_the_nearest_possible_candle(seed):
    random = np.random.default_rng(seed)
    candle, weights = random.uniform(1, 2, 5), random.uniform(0.2, 5, 5)
    found = possible(candle, weights, np.zeros(5), np.full(5, np.inf))
    best = minimize(
        lambda x: weights @ (x - candle) ** 2, candle, constraints=LinearConstraint(ORDER, 0), tol=1e-12
    )
    assert is_possible(found)
    assert found == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_squared_distance_is_within_a_few_percent_of_the_optimum(seed, steps, gradients):
    problem, weights = posed(seed, steps, gradients=gradients, gap=1.0)
    found = problem.judge(nearest(problem))
    assert found.solved.all()
    for row, distance in enumerate(problem.distance(found.change)):
        bounds = LinearConstraint(*constraints(problem, weights, row))
        best = minimize(
            lambda d: d @ d, np.zeros(LENGTH * 5), jac=lambda d: 2 * d, constraints=bounds, tol=1e-12
        )
        assert 0.999 <= distance / best.fun**0.5 <= 1.06


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_absolute_distance_is_near_the_optimum_and_moves_few_values(seed, steps):
    problem, weights = posed(seed, steps, norm="l1")
    found = problem.judge(nearest(problem))
    assert found.solved.all()
    for row, distance in enumerate(problem.distance(found.change)):
        matrix, least = constraints(problem, weights, row)
        best = linprog(np.ones(2 * LENGTH * 5), -np.hstack([matrix, -matrix]), -least)
        assert 0.999 <= distance / best.fun <= 1.15
    assert (np.abs(found.change) > 1e-9).sum(axis=(1, 2)).mean() <= 2 * steps + 2


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.sampled_from(["l1", "l2"]), st.booleans())
def test_any_answer_is_possible_allowed_and_minimal(seed, steps, norm, gradients):
    free = np.random.default_rng(seed).random((LENGTH, 5)) < 0.7
    problem, _ = posed(seed, steps, bend=0.25, gradients=gradients, free=free, reach=0.03, norm=norm)
    found = problem.judge(nearest(problem))
    assert is_possible(found.history)
    assert (found.history == problem.actual)[:, ~free].all()
    assert np.abs(found.history / problem.actual - 1)[..., :4].max() <= 0.03 + 1e-12
    # The search keeps a hair inside the band, against rounding.
    assert not problem.judge((MINIMAL_SHARE - 1e-3) * found.change).solved[found.solved].any()


def test_a_batch_gives_each_question_its_own_answer():
    problem, _ = posed(1, 3, bend=0.25)
    together, plain = nearest(problem), descend(problem, problem.everyone, rate=0.01)
    for row in problem.everyone:
        # The others start inside their bands.
        low = np.where(problem.everyone[:, None] == row, problem.low, -np.inf)
        alone = nearest(replace(problem, low=low))
        assert alone[row] == pytest.approx(together[row], abs=1e-9)
        assert not np.delete(alone, row, axis=0).any()
        assert descend(problem, np.array([row]), rate=0.01)[0] == pytest.approx(plain[row], abs=1e-12)


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_the_papers_descent_is_adam_on_its_loss(norm):
    import torch

    problem, weights = posed(
        2, 3, count=1, norm=norm, gap=0.1, free=np.tile([0, 0, 0, 0, 1], (LENGTH, 1)) > 0
    )
    low, high, mask = map(torch.tensor, (problem.low[0], problem.high[0], problem.free.ravel()))
    change = torch.zeros(LENGTH * 5, dtype=torch.float64, requires_grad=True)
    adam = torch.optim.Adam([change], lr=0.001)
    for _ in range(30):
        forecast = torch.tensor(weights) @ (change * mask)
        distance = change.abs().sum() if norm == "l1" else change.square().sum()
        adam.zero_grad()
        ((low - forecast).relu().sum() + (forecast - high).relu().sum() + 0.01 * distance).backward()
        adam.step()
    assert descend(problem, problem.everyone, steps=30).ravel() == pytest.approx(change.tolist(), abs=1e-9)


def test_the_descent_stops_inside_the_band_and_the_search_is_nearer():
    problem, _ = posed(3, bend=0.25)
    plain, ours = (problem.judge(each) for each in (descend(problem, problem.everyone), nearest(problem)))
    assert plain.solved.all()
    assert (plain.forecast - problem.low < 0.05).all()
    assert (problem.distance(ours.change) < problem.distance(plain.change)).all()


def test_a_model_of_steps_needs_no_slopes():
    problem, _ = posed(4)

    def tree(history, rows):
        moved = (history - problem.actual[rows]) / problem.unit[rows]
        return (moved[:, -1, HIGH] > 0.5)[:, None] * (problem.low[rows] + 0.1)

    stepped = replace(problem, subject=Subject(tree, tree))
    found = stepped.judge(nearest(stepped))
    assert found.solved.all()
    assert stepped.distance(found.change) == pytest.approx(0.5, rel=0.04)


def test_a_band_out_of_reach_is_not_solved():
    problem, _ = posed(5, gap=1000, reach=0.01)
    found = problem.judge(nearest(problem))
    assert not found.solved.any()
    assert is_possible(found.history)
    assert (found.forecast > 0).all()

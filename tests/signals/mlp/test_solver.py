"""On synthetic rows."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from whybt.signals import notears
from whybt.signals.mlp.provider import MlpModel, NotearsMlp
from whybt.signals.mlp.solver import RIDGE, Network, fit_network, log_loss, squared_loss
from whybt.signals.search import AlphaSearch

NAMES = ("Open", "High", "Low", "Close", "Volume", "ATR")


def planted(seed, odds, count=2000, width=6):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, width))
    return rows, random.random(count) < 1 / (1 + np.exp(-odds(rows)))


def solved(rows, labels, alpha):
    return NotearsMlp(NAMES, AlphaSearch(), 5).solve(rows, labels, [alpha])[0]


def objective(network, rows, labels, penalty):
    scores = network.score(rows)
    lengths = np.linalg.norm(network.first[:-1], axis=1)
    return (
        (np.logaddexp(0, scores) - labels * scores).mean()
        + penalty * lengths.sum()
        + RIDGE / 2 * (network.first**2).sum()
    )


def plain_descent(network, rows, labels, penalty, steps):
    """Proximal gradient steps."""
    first, second, intercept = network
    design = np.column_stack([rows, np.ones(len(rows))])
    for _ in range(steps):
        units = np.tanh(design @ first)
        errors = (1 / (1 + np.exp(-(units @ second + intercept))) - labels) / len(rows)
        first = first - 2 * (design.T @ (np.outer(errors, second) * (1 - units**2)) + RIDGE * first)
        lengths = np.linalg.norm(first[:-1], axis=1, keepdims=True)
        first[:-1] *= np.maximum(1 - 2 * penalty / np.maximum(lengths, 1e-300), 0)
        second, intercept = second - 2 * errors @ units, intercept - 2 * errors.sum()
        second /= np.linalg.norm(second)
    return Network(first, second, intercept)


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_plain_descent_finds_the_same_optimum(seed):
    rows, labels = planted(seed, lambda x: x[:, 0] ** 2 - 1 + x[:, 1] / 2, count=400, width=4)
    penalty = 0.03
    ours = fit_network(rows, labels * 1.0, log_loss, penalty, Network.seeded(4, 2, seed))
    # There are several optima, so the plain one starts near this one, with every input in use.
    start = ours._replace(first=ours.first + np.random.default_rng(seed).normal(0, 0.05, (5, 2)))
    plain = plain_descent(start, rows, labels, penalty, 5000)
    before, *after = (objective(each, rows, labels, penalty) for each in (start, ours, plain))
    assert before - 1e-3 > after[0] == pytest.approx(after[1], abs=1e-8)
    np.testing.assert_allclose(ours.score(rows), plain.score(rows), atol=2e-3)
    assert ours.first.any(axis=1).tolist() == plain.first.any(axis=1).tolist() != [True] * 5


@pytest.mark.parametrize("loss", [log_loss, squared_loss])
def test_a_loss_gives_its_own_derivatives(loss):
    scores, targets = np.array([-3.0, 0.2, 4.0]), np.array([1.0, 0, 1])
    _, slope, bend = loss(scores, targets)
    np.testing.assert_allclose(
        approx_fprime(scores, lambda each: 3 * loss(each, targets)[0]), slope, atol=1e-6
    )
    np.testing.assert_allclose(
        np.diag(approx_fprime(scores, lambda each: loss(each, targets)[1])), bend, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("odds", "parents"),
    [(lambda x: x[:, 3] ** 2 - 1, {"Close"}), (lambda x: 2 * x[:, 1] * x[:, 4], {"High", "Volume"})],
    ids=["square", "product"],
)
def test_it_finds_planted_edges_that_the_linear_model_cannot(seed, odds, parents):
    rows, labels = planted(seed, odds)
    assert {name for name, weight in solved(rows, labels, 0.2).edges().items() if weight} == parents
    assert not notears.solve(NAMES, rows, labels, [0.2])[0].weights.any()


def test_a_weight_is_the_mean_size_of_the_slope_with_the_mean_slopes_sign():
    rows, labels = planted(0, lambda x: x[:, 0] - np.abs(x[:, 1] + 0.5) + 0.8)
    model = solved(3 * rows + 10, labels, 0.15)
    steps = 1e-6 * np.diag(model.scale)
    slopes = (
        np.array([model.score(3 * rows + 10 + step) - model.score(3 * rows + 10) for step in steps]) / 1e-6
    )
    np.testing.assert_allclose(
        model.effects, np.abs(slopes).mean(axis=1) * np.sign(slopes.mean(axis=1)), atol=1e-5
    )
    assert np.sign(model.effects).tolist() == [1, -1, 0, 0, 0, 0]


def test_scores_are_the_same_to_the_bit_alone_refitted_and_restored():
    rows, labels = planted(1, lambda x: x[:, 0] * x[:, 1], count=500)
    model = solved(rows, labels, 0.01)
    scores = model.score(rows).tolist()
    assert [model.score(row[None])[0] for row in rows] == scores
    assert solved(rows, labels, 0.01).score(rows).tolist() == scores
    assert MlpModel.from_state(model.state()).score(rows).tolist() == scores


def test_one_class_and_a_constant_column_give_no_edge():
    rows, labels = planted(2, lambda x: x[:, 0], count=300)
    rows[:, 2] = 7.0
    assert solved(rows, labels, 0.001).edges()["Low"] == 0
    always = solved(rows, np.ones(300, bool), 0.01)
    assert not always.effects.any()
    assert (always.score(rows) > 0).all()
    found = always.attribute(rows[0], lambda: rows[:20])
    assert (found.base_value, found.values.any()) == (always.score(rows)[0], False)

import numpy as np
import pytest

from tests.explainers.counterfactuals.test_search import posed
from whybt.explainers.counterfactuals import bands
from whybt.explainers.counterfactuals.problem import Found
from whybt.research.forecasting import baselines, metrics

INF = np.inf
CLOSES = np.array([90.0, 110.0, 90.0, 110.0])
HISTORY = np.column_stack([CLOSES, CLOSES + 5, CLOSES - 5, CLOSES, CLOSES])[None]


@pytest.mark.parametrize(
    ("target", "low", "high"),
    [
        (bands.Target("trend", change=0.1, width=0.5), [95, 100, 105], [105, 110, 115]),
        (bands.Target("breakout"), [-INF, -INF, 115], [INF] * 3),
        (bands.Target("breakdown"), [-INF] * 3, [INF, INF, 85]),
        (bands.Target("range", below=100), [85] * 3, [115, 115, 100]),
        (bands.Target("var", confidence=0.75), [-INF] * 3, [INF, INF, 110]),
        (bands.Target("var", confidence=1 - 1e-12), [-INF] * 3, [INF, INF, 110 * (9 / 11) ** 3**0.5]),
        (bands.Target("roi", change=0.1), [-INF, -INF, 121], [INF] * 3),
        (bands.Target("drawdown", change=0.1, above=105), [99, 99, 105], [INF] * 3),
    ],
)
def test_bands_are_in_prices(target, low, high):
    assert np.vstack(target.band(HISTORY, 3, 3)) == pytest.approx(np.array([low, high]))


def test_the_measures_follow_their_definitions():
    inside = np.array([[1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1]], bool)
    change = np.tile([[0.3, -0.4, 0.0, 0.0, 0.0]], (3, 1, 1))
    found = {
        name: each.tolist() for name, each in metrics.measures(Found(None, None, inside, change)).items()
    }
    assert found == {
        "validity": [1, 0.75, 0.75],
        "solved": [1, 0, 0],
        "step_auc": [0.75, 0.375, 0],
        "step_share": [1, 0.5, 0],
        "proximity": [0.5] * 3,
        "compactness": [0.6] * 3,
    }
    forecast, actual = np.array([[110.0, 100.0]]), np.array([[90.0, 100.0]])
    assert (metrics.smape(forecast, actual)[0], metrics.mase(forecast, actual, np.array([4.0]))[0]) == (
        10,
        2.5,
    )


def test_the_baselines_follow_their_definitions():
    problem, _ = posed(0, gap=0.01, free=np.array([[False] * 4 + [True]]))
    assert problem.judge(baselines.grad(problem)).forecast == pytest.approx(problem.low)
    shifted = problem.history(baselines.base_shift(problem, 0.1, 50.0), problem.everyone)
    assert shifted - 50 == pytest.approx(1.1 * (problem.actual - 50))
    futures = np.array([[1.0, 1.0], [5.0, 5.0], [5.0, 9.0]])
    assert baselines.base_nn(np.array([[4.0, 8.0], [0.0, 0.0]]), np.arange(3), futures).tolist() == [2, 0]

"""CryptoForecastCF as its paper gives it: Adam on the interval loss and a distance, until inside the band."""

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.explainers.counterfactuals.problem import Problem

_DECAYS, _EPSILON = (0.9, 0.999), 1e-8


def descend(
    problem: Problem,
    rows: Ints,
    *,
    rate: float = 0.001,
    steps: int = 100,
    penalty: float = 0.01,
) -> Floats:
    """The change for each of `rows`. They go as one batch, and each stops once its forecast is inside.

    `penalty` is the paper's lambda.
    """
    change = np.zeros_like(problem.actual[rows])
    mean, square, going = np.zeros_like(change), np.zeros_like(change), np.arange(len(rows))
    for step in range(1, steps + 1):
        forecast, gradient = problem.linearised(change[going], rows[going])
        outside = problem.outside(forecast, rows[going])
        left = outside.any(axis=1)
        if not (going := going[left]).size:
            break
        pull = np.sign(change[going]) if problem.norm == "l1" else 2 * change[going]
        slope = gradient(np.sign(outside))[left] + penalty * pull
        mean[going] += (1 - _DECAYS[0]) * (slope - mean[going])
        square[going] += (1 - _DECAYS[1]) * (slope**2 - square[going])
        size = np.sqrt(square[going] / (1 - _DECAYS[1] ** step)) + _EPSILON
        moved = change[going] - rate * mean[going] / (1 - _DECAYS[0] ** step) / size
        change[going] = problem.project(moved, rows[going])
    return change

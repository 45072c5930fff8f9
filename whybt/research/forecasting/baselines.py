"""The simple counterfactuals that CryptoForecastCF is compared with. Each gives a change for `Problem.judge`."""

import numpy as np

from whybt.arrays import Floats
from whybt.explainers.counterfactuals.problem import Problem


def base_shift(problem: Problem, change: float, origin: Floats | float) -> Floats:
    """Every min-max scaled value times (1 + `change`). `origin` is where that scale has its zero."""
    return change * (problem.actual - origin) / problem.unit


def base_nn(middles: Floats, histories: Floats, futures: Floats) -> Floats:
    """For each band's middle, that of the training `histories` whose true next closes are nearest to it."""
    return np.asarray(histories[((futures[None] - middles[:, None]) ** 2).sum(axis=2).argmin(axis=1)])


def grad(problem: Problem) -> Floats:
    """One step down the input gradient of the interval loss, as long as a linear model would need."""
    rows = problem.everyone
    forecast, gradient = problem.linearised(np.zeros_like(problem.actual), rows)
    outside = problem.outside(forecast, rows)
    slope = gradient(np.sign(outside))
    length = np.abs(outside).sum(axis=1) / ((slope**2).sum(axis=(1, 2)) + 1e-30)
    return np.asarray(-length[:, None, None] * slope)

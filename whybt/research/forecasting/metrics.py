"""The paper's measures of forecasts and of counterfactuals. Each gives one value for each sample."""

import numpy as np

from whybt.arrays import Floats
from whybt.explainers.counterfactuals.problem import Found

_UNMOVED = 0.01


def measures(found: Found) -> dict[str, Floats]:
    """ForecastCF's definitions, on min-max scaled values.

    `step_auc` is the trapezoid area under "the first k steps are all valid" over k / steps, so it peaks at
    (steps - 1) / steps. `step_share` is that curve's mean, which peaks at 1.
    """
    so_far, moves = found.inside.cumprod(axis=1), np.abs(found.change).reshape(len(found.change), -1)
    return {
        "validity": found.inside.mean(axis=1),
        "solved": found.solved * 1.0,
        "step_auc": np.asarray(np.trapezoid(so_far, dx=1 / so_far.shape[1], axis=1)),
        "step_share": so_far.mean(axis=1),
        "proximity": np.linalg.norm(moves, axis=1),
        "compactness": (moves <= _UNMOVED).mean(axis=1),
    }


def smape(forecast: Floats, actual: Floats) -> Floats:
    """In percent."""
    return np.asarray(200 * (np.abs(forecast - actual) / (np.abs(forecast) + np.abs(actual))).mean(axis=1))


def mase(forecast: Floats, actual: Floats, naive_error: Floats) -> Floats:
    """`naive_error` is the mean absolute one-day change in each sample's training series."""
    return np.asarray(np.abs(forecast - actual).mean(axis=1) / naive_error)

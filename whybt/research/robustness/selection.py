"""Statistics that allow for having picked one of many candidates."""

import math
from itertools import combinations

import numpy as np
from arch.bootstrap import SPA
from scipy.special import ndtr, ndtri

from whybt.arrays import Floats
from whybt.research.robustness.resampling import TINY, block_length

SPA_REPLICATIONS = 1000
_MOST_BLOCKS = 16
_SPLITS_AT_ONCE = 512


def sharpe_ratios(mean: Floats | float, deviation: Floats | float) -> Floats:
    """Per period. That of a strategy which never trades is 0."""
    return mean / np.where(deviation < 1e-7, np.inf, deviation)


def expected_best_sharpe(trials: float, variance: float) -> float:
    """What the best of so many skill-less trials shows, if their Sharpe ratios have this variance."""
    if trials < 2:
        return 0.0
    near, far = -ndtri(1 / trials), -ndtri(1 / (trials * math.e))
    return float(math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far))


def deflated_sharpe(sharpe: float, hurdle: float, count: int, skewness: float, kurtosis: float) -> float:
    """Bailey and Lopez de Prado's confidence that the true ratio exceeds `hurdle`.

    Both ratios are per period, and the kurtosis of a normal distribution is 3.
    """
    variance = (1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (count - 1)
    return float(ndtr((sharpe - hurdle) / math.sqrt(max(variance, TINY))))


def overfitting(returns: Floats) -> tuple[float, int]:
    """The probability of backtest overfitting among the columns of `returns`, and the number of splits.

    This is combinatorially symmetric cross-validation: cut the rows into blocks, pick the best Sharpe ratio
    on each half of the blocks, and see if it is below the median on the other half. The median counts half.
    """
    blocks = np.array_split(returns, min(_MOST_BLOCKS, len(returns) // 4 * 2))
    sums, squares = (np.array([(each**power).sum(axis=0) for each in blocks]) for power in (1, 2))
    sizes = np.array([[len(each)] for each in blocks])
    halves = np.array(list(combinations(range(len(blocks)), len(blocks) // 2)))
    chosen = np.eye(len(blocks))[halves].sum(axis=1)

    def ratios(taken: Floats) -> Floats:
        mean = taken @ sums / (taken @ sizes)
        return sharpe_ratios(mean, np.sqrt(np.maximum(taken @ squares / (taken @ sizes) - mean**2, 0)))

    below = 0.0
    for first in range(0, len(chosen), _SPLITS_AT_ONCE):
        taken = chosen[first : first + _SPLITS_AT_ONCE]
        later = ratios(1 - taken)
        best = np.take_along_axis(later, ratios(taken).argmax(axis=1)[:, None], axis=1)
        beaten_by = (later > best + TINY).sum(axis=1) - (later < best - TINY).sum(axis=1)
        below += float((np.sign(beaten_by) + 1).sum() / 2)
    return below / len(chosen), len(chosen)


def superiority(gains: Floats, seed: int) -> float:
    """The p-value of Hansen's SPA test that the first column of `gains` over a benchmark has a mean above 0.

    It is the lowest level at which arch finds that column superior, with all the others as its rivals.
    """
    # Hansen's statistic is never below 0, and arch's can be.
    if gains[:, 0].mean() <= 0:
        return 1.0
    rivals = distinct(gains[:, 1:])
    losses = -np.column_stack([gains[:, 0], rivals[:, rivals.std(axis=0) > TINY]])
    test = SPA(np.zeros(len(gains)), losses, block_length(len(gains)), SPA_REPLICATIONS, seed=seed)
    test.compute()
    low, high = 0, SPA_REPLICATIONS
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if 0 in test.better_models(middle / SPA_REPLICATIONS) else (middle, high)
    return high / SPA_REPLICATIONS


def distinct(returns: Floats) -> Floats:
    """Without repeated columns, which would tie with each other in every comparison."""
    return returns[:, np.sort(np.unique(returns.round(9) + 0.0, axis=1, return_index=True)[1])]

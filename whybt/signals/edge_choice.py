"""The Open-filter paper's criteria for choosing a filter's edge, from monthly trials (its section 3.3).

The paper accepts an edge with 27 active months of 48 and refuses one with 2, but gives no limit. Here a
quarter of the months is enough.
"""

import math
from typing import NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats, Ints

ENOUGH = 0.25
NO_EDGE = -1

# Returns are rounded to multiples of this. Their sums are then exact in any order, so equal edges tie.
_GRAIN = 2.0**-40


class EdgeChoice(NamedTuple):
    """`edge` is the chosen index, or `NO_EDGE`. The other fields have one more axis, over the edges.

    The means and win rates are over an edge's active months, and NaN if it has none.
    """

    edge: Ints
    months: Ints
    win_rate: Floats
    mean_return: Floats
    qualifies: Bools


def months_needed(months: int, min_share: float = ENOUGH) -> int:
    return max(1, math.ceil(round(months * min_share, 9)))


def choose_edge(returns: Floats, active: Bools, min_share: float = ENOUGH) -> EdgeChoice:
    """The qualifying edge whose active months most often have a return above zero.

    An edge qualifies if it is active in at least `min_share` of the months, and its mean return there is
    above the mean of all months. So one that is always active never does. A tie goes to the higher mean,
    then to more months, then to the lower index.

    Parameters
    ----------
    returns : (..., months) each month's trial, without a filter.
    active : (..., months, edges) whether the month's model has the edge. Leading axes broadcast.
    """
    months, weights = returns.shape[-1], active.astype(float)
    rounded = np.round(returns / _GRAIN) * _GRAIN
    sums = np.stack([np.ones_like(rounded), returns > 0, rounded], axis=-2) @ weights
    count, wins, total = np.moveaxis(sums, -2, 0)
    better = total * months > rounded.sum(axis=-1, keepdims=True) * count
    qualifies = better & (count >= months_needed(months, min_share))
    with np.errstate(invalid="ignore"):
        win_rate, mean = wins / count, total / count
    best = qualifies
    for key in (win_rate, mean, count):
        best = best & (key == np.where(best, key, -np.inf).max(axis=-1, keepdims=True))
    edge = np.where(best.any(axis=-1), best.argmax(axis=-1), NO_EDGE)
    return EdgeChoice(edge, count.astype(np.int64), win_rate, mean, qualifies)

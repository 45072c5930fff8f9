"""The block bootstrap, and p-values that allow for what else was tried."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from arch.bootstrap import StationaryBootstrap
from scipy.special import ndtr

from whybt.arrays import Floats, Ints

REPLICATIONS = 2000
COVERAGE = 0.95
# Spreads below this are rounding errors.
TINY = 1e-12


def block_length(count: int) -> int:
    """The mean length of a block. The best one grows with the cube root of the sample."""
    return max(round(float(np.cbrt(count))), 1)


@dataclass(frozen=True, eq=False)
class Resamples:
    """A row of indices for each replication. All series share them, which keeps their correlation."""

    indices: Ints

    @classmethod
    def of(cls, count: int, seed: int) -> Resamples:
        bootstrap = StationaryBootstrap(block_length(count), np.arange(count), seed=seed)
        return cls(np.array([bootstrap.update_indices() for _ in range(REPLICATIONS)]))

    def means(self, series: Floats) -> Floats:
        """Each replication's mean of `series`, whose first axis is time."""
        return np.asarray(self._weights @ series)

    def deviations(self, series: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self.means(series**2) - self.means(series) ** 2, 0)))

    def positive_mean(self, series: Floats) -> tuple[float, float]:
        """For the hypothesis that the first column's mean is 0 or less: `p_values` of a bootstrap t-test."""
        if series[:, 0].std() < TINY:
            return 1.0, 1.0
        series = series[:, series.std(axis=0) >= TINY]
        means, deviations = series.mean(axis=0), self.deviations(series)
        # A replication can miss every day on which a seldom open filter traded.
        deviations = np.where(deviations < 1e-6 * series.std(axis=0), np.inf, deviations)
        return p_values(means[0] / series[:, 0].std(), (self.means(series) - means) / deviations)

    @cached_property
    def _weights(self) -> Floats:
        count = self.indices.shape[1]
        return np.array([np.bincount(row, minlength=count) / count for row in self.indices])


def p_values(observed: float, null: Floats) -> tuple[float, float]:
    """How often chance reaches `observed`: in the first column of `null`, and in the best of all its columns.

    Where no replication does, a normal tail stands in, so that a strong result can survive many trials.
    """

    def share(columns: Floats) -> float:
        reached = int((columns.max(axis=1) >= observed - TINY).sum())
        counted = (reached + 1) / (len(null) + 1)
        tails = ndtr((columns.mean(axis=0) - observed) / np.maximum(columns.std(axis=0), TINY))
        return counted if reached else min(counted, float(tails.sum()))

    return share(null[:, :1]), share(null)


def best_of(p_value: float, trials: float) -> float:
    """Sidak's chance that any of so many independent trials does as well. Similar trials make it too high."""
    return float(-np.expm1(trials * np.log1p(-p_value))) if p_value < 1 else 1.0


def interval(estimate: float, replications: Floats) -> dict[str, float]:
    low, high = np.quantile(replications, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
    return {"value": float(estimate), "low": low, "high": high}

"""Exact L1 logistic regression along a path of penalties.

Each step is a proximal Newton step whose quadratic is solved by an active set. Coordinate descent crawls on
these features: price levels are nearly collinear, and some indicators are exact sums of others.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from whybt.arrays import Bools, Floats
from whybt.signals.lasso import damped, solve_lasso

TOLERANCE = 1e-10
_MAX_STEPS = 1000
# While no score has moved further than this since the Hessian was computed, the true one is within a factor
# e^0.5 < 2 of it, so a full step lowers the objective and no line search is needed.
_SAFE_MOVE = 0.5
# The Hessian is the costly part and changes little along the path. It is kept while steps gain this much.
_GOOD_GAIN = 0.02
_LARGEST_EXPONENT = 700.0

_thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """Threads only slow matrices this small, and would make the last bits depend on the core count."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def logistic_path(rows: Floats, labels: Bools, penalties: Sequence[float]) -> Floats:
    """Minimise mean log loss + penalty * |weights|_1, with a free intercept, for each penalty.

    Returns one row for each penalty: the weights, then the intercept. Each meets the optimality conditions
    to `TOLERANCE`. With one class the optimum is infinite; the intercept is then the log-odds of the class
    count with half an observation added to each side.
    """
    solutions = np.zeros((len(penalties), rows.shape[1] + 1))
    ups, downs = int(labels.sum()), int((~labels).sum())
    if not ups or not downs:
        solutions[:, -1] = np.log((ups + 0.5) / (downs + 0.5))
        return solutions
    with one_thread():
        fit = _Fit(rows, labels, intercept=np.log(ups / downs))
        for position in np.argsort(penalties)[::-1].tolist():
            solutions[position] = fit.solve(penalties[position])
    return solutions


class _Fit:
    """The state that one penalty hands to the next as its warm start."""

    def __init__(self, rows: Floats, labels: Bools, intercept: float) -> None:
        self.count, width = rows.shape
        self.design = np.ones((width + 1, self.count))
        self.design[:width] = rows.T
        self.labels = labels.astype(float)
        self.penalised = np.append(np.ones(width), 0.0)
        self._move_to(np.append(np.zeros(width), intercept), np.full(self.count, intercept))
        self._refresh_hessian()

    def solve(self, strength: float) -> Floats:
        penalty = strength * self.penalised
        previous_error = np.inf
        for _ in range(_MAX_STEPS):
            error = self._optimality_error(penalty)
            if error <= TOLERANCE:
                return self.weights
            if error > _GOOD_GAIN * previous_error:
                self._refresh_hessian()
            previous_error = error
            weights = solve_lasso(self.hessian, self.gradient, self.weights, penalty)
            scores = weights @ self.design
            if np.abs(scores - self.hessian_scores).max() > _SAFE_MOVE:
                weights, scores = self._backtrack(weights, scores, penalty)
            self._move_to(weights, scores)
        raise ArithmeticError(f"The logistic solver did not converge at penalty {strength:g}.")

    def _optimality_error(self, penalty: Floats) -> float:
        signs = np.sign(self.weights)
        return float((np.abs(self.gradient + penalty * signs) - penalty * (signs == 0)).max())

    def _move_to(self, weights: Floats, scores: Floats) -> None:
        self.weights, self.scores = weights, scores
        # Not by tanh, which takes four times as long without AVX-512.
        self.chances = 1 / (1 + np.exp(np.minimum(-scores, _LARGEST_EXPONENT)))
        self.gradient = self.design @ (self.chances - self.labels) / self.count

    def _refresh_hessian(self) -> None:
        weighted = self.design * np.sqrt(self.chances * (1 - self.chances) / self.count)
        self.hessian, self.hessian_scores = damped(weighted @ weighted.T), self.scores

    def _backtrack(self, weights: Floats, scores: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """Halve a long step until the objective falls."""
        current = self._objective(self.weights, self.scores, penalty)
        while np.abs(scores - self.scores).max() > _SAFE_MOVE:
            if self._objective(weights, scores, penalty) < current:
                break
            weights, scores = (weights + self.weights) / 2, (scores + self.scores) / 2
        return weights, scores

    def _objective(self, weights: Floats, scores: Floats, penalty: Floats) -> float:
        return float(np.logaddexp(0, (1 - 2 * self.labels) * scores).mean() + penalty @ np.abs(weights))

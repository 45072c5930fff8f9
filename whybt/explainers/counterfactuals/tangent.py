"""The nearest possible change that reaches the band, if the model were as linear as it is at one point."""

from dataclasses import dataclass

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.explainers.counterfactuals.problem import Problem

_NEWTON_STEPS = 10
_NUDGE = 1e-6
_FAR = 1e9


@dataclass(frozen=True, eq=False)
class Tangent:
    """For each of `rows`: the change nearest to `anchor` whose forecast lies `margin` inside the band.

    `slopes` is (rows, steps, candles, OHLCV). A value's squared distance is divided by its `give`. A larger
    `damping` lets the band go unreached rather than move far in a direction that the model hardly feels.
    """

    problem: Problem
    rows: Ints
    slopes: Floats
    anchor: Floats
    give: Floats
    margin: Floats
    damping: Floats

    def __getitem__(self, some: Bools) -> Tangent:
        each = self.slopes, self.anchor, self.give, self.margin, self.damping
        return Tangent(self.problem, self.rows[some], *(values[some] for values in each))

    def nearest(self, at: Floats, forecast: Floats) -> Floats:
        """Newton's method on the dual. The model's tangent is taken to pass through `forecast` at `at`."""
        problem, rows, count = self.problem, self.rows, len(self.rows)
        slopes = self.slopes.reshape(count, forecast.shape[1], -1)
        give = self.give.reshape(count, 1, -1)
        pushes = slopes * give
        gram = pushes @ slopes.mT
        ridge = self.damping * np.trace(gram, axis1=1, axis2=2) / forecast.shape[1] + 1e-30
        ridges = ridge[:, None, None] * np.eye(forecast.shape[1])
        low, high = problem.band[0][rows] + self.margin, problem.band[1][rows] - self.margin
        forces, change = np.zeros_like(forecast), self.anchor
        expected = forecast + np.matvec(slopes, (change - at).reshape(count, -1))
        result, error, going = at.copy(), np.full(count, np.inf), np.ones(count, bool)
        for step in range(_NEWTON_STEPS):
            unforced = expected - np.matvec(gram, forces)
            forces = _forces(gram + ridges, low - unforced, high - unforced)
            aimed = unforced + np.matvec(gram, forces)
            pushed = self.anchor + np.vecmat(forces, pushes).reshape(at.shape)
            change = problem.project(pushed, rows, self.give)
            expected = forecast + np.matvec(slopes, (change - at).reshape(count, -1))
            missed = np.abs(expected - aimed).max(axis=1)
            better = going & (missed < error)
            result[better], error[better] = change[better], missed[better]
            going &= error > self.margin[:, 0] / 4
            if step == _NEWTON_STEPS - 1 or not going.any():
                break
            # Where prices are pressed together or against a limit, a push moves them less.
            yields = self._yields(pushed, change, pushes)
            gram = (yields / give) @ yields.mT
        return result

    def _yields(self, pushed: Floats, change: Floats, pushes: Floats) -> Floats:
        steps = pushes.shape[1]
        size = _NUDGE / (np.abs(pushes).max(axis=2, keepdims=True) + 1e-30)
        nudged = pushed[:, None] + (size * pushes).reshape(self.slopes.shape)
        rows, give = np.repeat(self.rows, steps), np.repeat(self.give, steps, axis=0)
        moved = self.problem.project(nudged.reshape(give.shape), rows, give).reshape(nudged.shape)
        return np.asarray((moved - change[:, None]).reshape(pushes.shape) / size)


def _forces(gram: Floats, low: Floats, high: Floats) -> Floats:
    """The f with the least f'Gf for which Gf lies between `low` and `high`."""
    if low.shape[1] == 1:
        return np.asarray(np.clip(0, low, high) / gram[:, 0])
    from scipy.optimize import nnls

    # Lawson and Hanson's least-distance programming, with G = RR'.
    roots, forces = np.linalg.cholesky(gram), np.zeros_like(low)
    for index, (root, least, most) in enumerate(zip(roots, low, high, strict=True)):
        if (needed := max(least.max(), -most.min())) > 0:
            scale = np.abs(root).max()
            bounds = np.maximum(np.concatenate([least, -most]) / needed, -_FAR)
            system = np.vstack([np.hstack([root.T, -root.T]) / scale, bounds])
            weights, rest = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))
            forces[index] = np.subtract(*np.split(weights, 2)) * needed / (scale * rest) ** 2
    return forces

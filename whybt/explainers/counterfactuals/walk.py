"""Steps along a model's tangents: first into the target band, then back towards the actual history."""

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.explainers.counterfactuals.problem import Gradient, Problem
from whybt.explainers.counterfactuals.tangent import Tangent

_ROUNDS, _TRIES = 40, 2
# A solved question goes on while a round takes this share off its distance, and more with each round.
# Reweighting for the absolute distance starts slowly, so less is asked of it.
_GAINS = {"l2": 0.03, "l1": 0.001}
_DAMPINGS = 1e-10, 1e-4, 0.1


class Walk:
    """Sequential quadratic programming. A question that is solved once stays solved, and only gets nearer.

    `change` holds each question's best change so far, and `solved` whether that reaches the band.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, rows = problem, problem.everyone
        self.change = np.zeros_like(problem.actual)
        self._forecast, self._first_gradient = problem.linearised(self.change, rows)
        self._room = (problem.band[1] - problem.band[0]) / 4
        # Single precision must not be what puts a forecast inside.
        self._safe = np.minimum(1e-6 * (1 + np.abs(self._forecast)), self._room / 4)
        self.solved: Bools = np.asarray(~problem.outside(self._forecast, rows, self._safe).any(axis=1))
        self._margin = np.minimum(0.01 * self._gap(rows) + 2 * self._safe, self._room)
        self._least_gain = np.zeros(len(rows))
        self._trust, self._damping = np.ones(len(rows)), np.full(len(rows), _DAMPINGS[1])

    def start(self) -> None:
        """Walk from the actual histories."""
        rows = np.flatnonzero(~self.solved)
        if rows.size:
            self.run(self._round(rows, self._slopes(self._first_gradient, len(self.solved))[rows]))

    def run(self, rows: Ints) -> None:
        self._trust[rows] = 1
        for _ in range(_ROUNDS):
            if rows.size:
                gradient = self._problem.linearised(self.change[rows], rows)[1]
                rows = self._round(rows, self._slopes(gradient, len(rows)))

    def offer(self, changes: Floats, rows: Ints) -> Bools:
        """For each of `rows`, keep the best of its possible `changes`, (rows, tries, ...), if it is better."""
        problem, tries = self._problem, changes.shape[1]
        changes, owners = changes.reshape(-1, *changes.shape[2:]), np.repeat(rows, tries)
        forecasts = problem.forecast(changes, owners)
        missed = (problem.outside(forecasts, owners, self._safe[owners]) ** 2).sum(axis=1)
        best = np.lexsort([problem.distance(changes), missed, np.arange(len(owners)) // tries])[::tries]
        return self._take_better(changes[best], forecasts[best], rows)

    def _round(self, rows: Ints, slopes: Floats) -> Ints:
        """Try for a better change for each of `rows`. Gives those that may improve further."""
        problem, solved, trust = self._problem, self.solved[rows], self._trust[rows]
        tangent, before = self._tangent(rows, slopes), problem.distance(self.change[rows])
        self._least_gain[rows] += solved * _GAINS[problem.norm]
        goal = (1 - self._least_gain[rows]) * before
        tried, forecast = self.change[rows], self._forecast[rows]
        open_, improved = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        for attempt in range(_TRIES):
            aimed = tangent[open_].nearest(tried[open_], forecast[open_])
            stride = np.where(solved, 1, trust)[open_, None, None]
            tried[open_] += stride * (aimed - tried[open_])
            if not attempt:
                open_ = promising = ~solved | (problem.distance(tried) < goal)
            if not open_.any():
                break
            forecast[open_] = problem.forecast(tried[open_], rows[open_])
            better = np.zeros_like(open_)
            better[open_] = self._take_better(tried[open_], forecast[open_], rows[open_])
            # Outside the band, the step was too long. From inside, the next try corrects for the curve.
            back = open_ & ~better & ~solved
            tried[back], forecast[back] = self.change[rows[back]], self._forecast[rows[back]]
            trust[back] /= 3
            improved |= better
            open_ = open_ & ~(better & self.solved[rows])
            if not open_.any():
                break
        harder = np.where(trust < self._trust[rows], 10, 0.1)
        self._damping[rows] = np.clip(self._damping[rows] * harder, _DAMPINGS[0], _DAMPINGS[2])
        trust = np.where(improved, np.minimum(2 * trust, 1), trust / 3)
        self._trust[rows] = np.where(self.solved[rows] & ~solved, 1, trust)
        gained = problem.distance(self.change[rows]) < goal
        return rows[np.where(solved, gained | (promising & ~improved), trust > 1e-3)]

    def _slopes(self, gradient: Gradient, count: int) -> Floats:
        steps = np.eye(self._forecast.shape[1])
        return np.stack([gradient(np.tile(step, (count, 1))) for step in steps], axis=1)

    def _gap(self, rows: Ints) -> Floats:
        return np.asarray(
            np.abs(self._problem.outside(self._forecast[rows], rows)).max(axis=1, keepdims=True)
        )

    def _tangent(self, rows: Ints, slopes: Floats) -> Tangent:
        here, solved = self.change[rows], self.solved[rows]
        anchor = here * np.where(solved, 1 - self._trust[rows], 1)[:, None, None]
        give = np.ones_like(here)
        if self._problem.norm == "l1":
            # Reweighting turns the squared distance into the absolute one. A power above 1 gets there sooner.
            size = np.abs(here) / (np.abs(here).max(axis=(1, 2), keepdims=True) + 1e-30)
            give = np.where(solved[:, None, None], size**2 + 1e-6, give)
        margin = np.minimum(self._margin[rows] + 0.05 * self._gap(rows), self._room[rows])
        damping = np.where(solved, _DAMPINGS[0], self._damping[rows])
        return Tangent(self._problem, rows, slopes, anchor, give, margin, damping)

    def _take_better(self, change: Floats, forecast: Floats, rows: Ints) -> Bools:
        problem = self._problem
        inside = ~problem.outside(forecast, rows, self._safe[rows]).any(axis=1)
        nearer = problem.distance(change) < problem.distance(self.change[rows])
        now, before = (
            problem.outside(each, rows, self._margin[rows]) for each in (forecast, self._forecast[rows])
        )
        closer = np.vecdot(now, now) < np.vecdot(before, before)
        better: Bools = np.where(self.solved[rows], inside & nearer, inside | closer)
        self.change[rows[better]], self._forecast[rows[better]] = change[better], forecast[better]
        self.solved[rows] |= inside
        return better

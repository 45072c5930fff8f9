"""The search for the nearest history: reach the band, then shrink the change until it is minimal."""

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.explainers.counterfactuals.possible import VOLUME
from whybt.explainers.counterfactuals.problem import Problem
from whybt.explainers.counterfactuals.walk import Walk

# A change is minimal when this much of it no longer reaches the band.
MINIMAL_SHARE = 0.97

_SHARES = np.append(1 - np.geomspace(0.01, 0.95, 11), 1)
_RADII = np.geomspace(0.01, 20, 12)
_RANDOM_DIRECTIONS, _SINGLES = 16, 12
_PASSES = 12


def nearest(problem: Problem) -> Floats:
    """Each question's change. One that is not solved keeps the attempt that came closest.

    Nothing in it is random but a fixed set of directions, so equal problems give equal answers.
    """
    walk = Walk(problem)
    asked = np.flatnonzero(~walk.solved)
    walk.start()
    if (stuck := asked[~walk.solved[asked]]).size:
        _scatter(problem, walk, stuck)
        _shorten(walk, stuck[walk.solved[stuck]])
        walk.run(stuck)
    solved = asked[walk.solved[asked]]
    if problem.norm == "l1" or problem.subject.linearised is None:
        _prune(problem, walk, solved)
    _shorten(walk, solved)
    return walk.change


def _scatter(problem: Problem, walk: Walk, rows: Ints) -> None:
    """Where slopes lead nowhere, as with trees, try ever larger moves until one reaches the band."""
    length, series = problem.actual.shape[1:]
    recent = np.arange(length)[::-1, None] < np.unique(np.geomspace(1, length, 4).round())[:, None, None]
    kinds = np.vstack([np.eye(series), np.arange(series) < VOLUME])
    shifts = (recent[:, None] * kinds[:, None]).reshape(-1, length, series)
    noise = np.random.default_rng(0).normal(size=(_RANDOM_DIRECTIONS, length, series))
    directions = np.unique(np.concatenate([shifts, noise]) * problem.free, axis=0)
    directions /= np.linalg.norm(directions, axis=(1, 2), keepdims=True) + 1e-30
    for radius in _RADII:
        if (rows := rows[~walk.solved[rows]]).size:
            moves = radius * np.concatenate([directions, -directions])
            _offer_possible(problem, walk, np.broadcast_to(moves, (len(rows), *moves.shape)), rows)


def _prune(problem: Problem, walk: Walk, rows: Ints) -> None:
    """Undo the smallest changes together, or lessen a large one alone, while the forecast stays inside."""
    for _ in range(_PASSES):
        if not rows.size:
            return
        change = walk.change[rows]
        sizes = np.abs(change).reshape(len(rows), 1, -1)
        ranks = (-sizes).argsort(axis=2, kind="stable").argsort(axis=2)
        alone = ranks == np.arange(min(_SINGLES, int(np.count_nonzero(sizes, axis=2).max())))[:, None]
        large = sizes >= sizes.max(axis=2, keepdims=True) * np.geomspace(1e-4, 1, 8)[:, None]
        kept = np.concatenate([large, ~alone, 1 - alone / 2, 1 - alone / 8], axis=1)
        _offer_possible(problem, walk, change[:, None] * kept.reshape(len(rows), -1, *change.shape[1:]), rows)
        rows = rows[problem.distance(walk.change[rows]) < 0.999 * problem.distance(change)]


def _shorten(walk: Walk, rows: Ints) -> None:
    """Go back along the line to the actual history, with each change that is not minimal."""
    for _ in range(_PASSES):
        if rows.size:
            rows = rows[walk.offer(MINIMAL_SHARE * walk.change[rows, None], rows)]
        if rows.size:
            walk.offer(_SHARES[:, None, None] * walk.change[rows, None], rows)


def _offer_possible(problem: Problem, walk: Walk, changes: Floats, rows: Ints) -> None:
    flat = changes.reshape(-1, *changes.shape[2:])
    walk.offer(problem.project(flat, np.repeat(rows, changes.shape[1])).reshape(changes.shape), rows)

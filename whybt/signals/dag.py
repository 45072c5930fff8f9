"""A sparse, exactly acyclic linear graph, found by searching over the order of its nodes.

Given an order, the best graph is one lasso for each node on the nodes before it. The search moves one node
at a time to its best place until no move helps. Like NOTEARS, it finds a local optimum.
"""

from typing import NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.signals.lasso import damped, solve_lasso

_MIN_GAIN = 1e-10


class _Regression(NamedTuple):
    """One node's lasso. `candidates` has a bit set for each node that may be its parent."""

    node: int
    candidates: int
    weights: Floats
    gradient: Floats
    objective: float


def penalty_of(alpha: float, features: int) -> float:
    """CausalNex divides its alpha by the number of nodes, and the target is one of them."""
    return alpha / (features + 1)


def fit_dag(gram: Floats, penalty: float, nodes: int | None = None) -> Floats:
    """Minimise |X - XW|^2 / 2n + penalty * |W|_1 over acyclic W, given gram = X'X / n.

    Columns after the first `nodes` are earlier values. They have no parents, and no column in W.
    """
    order = _best_order(gram, penalty, nodes or len(gram))
    return np.column_stack([each.weights for each in sorted(order, key=lambda each: each.node)])


def fit_order(gram: Floats, penalty: float) -> list[int]:
    """The nodes of that graph, parents first."""
    return [each.node for each in _best_order(gram, penalty, len(gram))]


def _best_order(gram: Floats, penalty: float, nodes: int) -> list[_Regression]:
    lassos = _Lassos(gram, penalty)
    order = [lassos.first(node, nodes) for node in range(nodes)]
    settled, node = 0, 0
    while settled < len(order):
        improved = _best_move(order, node, lassos)
        order, settled = (improved, 1) if improved else (order, settled + 1)
        node = (node + 1) % len(order)
    return order


def _best_move(order: list[_Regression], node: int, lassos: _Lassos) -> list[_Regression] | None:
    """The order with `node` at its best place, or None if it is there already."""
    home = [each.node for each in order].index(node)
    best, best_gain = None, _MIN_GAIN
    for places in (range(home - 1, -1, -1), range(home, len(order) - 1)):
        trial, gain = order.copy(), 0.0
        for place in places:
            first, second = trial[place : place + 2]
            trial[place : place + 2] = lassos.toggle(second, first.node), lassos.toggle(first, second.node)
            gain += first.objective + second.objective - trial[place].objective - trial[place + 1].objective
            if gain > best_gain:
                best, best_gain = trial.copy(), gain
    return best


class _Lassos:
    def __init__(self, gram: Floats, penalty: float) -> None:
        self._gram, self._hessian, self._penalty = gram, damped(gram), penalty
        self._solved: dict[tuple[int, int], _Regression] = {}

    def first(self, node: int, nodes: int) -> _Regression:
        """The regression of `node` in the columns' own order."""
        earlier = (1 << len(self._gram)) - (1 << nodes)
        return self._solve(node, earlier + (1 << node) - 1, np.zeros(len(self._gram)))

    def toggle(self, known: _Regression, other: int) -> _Regression:
        """`known` with `other` added to its candidates, or taken from them."""
        node, candidates = known.node, known.candidates ^ (1 << other)
        added = candidates > known.candidates
        if abs(known.gradient[other]) <= self._penalty if added else known.weights[other] == 0:
            return _Regression(node, candidates, known.weights, known.gradient, known.objective)
        if (node, candidates) not in self._solved:
            start = known.weights.copy()
            start[other] = 0.0
            self._solved[node, candidates] = self._solve(node, candidates, start)
        return self._solved[node, candidates]

    def _solve(self, node: int, candidates: int, start: Floats) -> _Regression:
        gram, target = self._gram, self._gram[node]
        penalty = np.array([self._penalty if candidates >> k & 1 else np.inf for k in range(len(gram))])
        weights = solve_lasso(self._hessian, gram @ start - target, start, penalty)
        gradient = gram @ weights - target
        loss = (target[node] + weights @ (gradient - target)) / 2
        return _Regression(node, candidates, weights, gradient, loss + self._penalty * np.abs(weights).sum())

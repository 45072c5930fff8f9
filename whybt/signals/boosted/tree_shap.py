"""Exact, path-dependent TreeSHAP for many inputs at once.

A leaf is a game among the features on its path. A coalition is worth the leaf's weight times one factor for
each feature: if it is present, 1 or 0 as the input follows the path's splits on it or not; if it is absent,
the share of the training rows that did. The Shapley value of a product is the integral of a polynomial, which
a few Gauss-Legendre points give exactly. It depends only on which splits an input follows, so for shallow trees
every such pattern is worked out once, and inputs look theirs up.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.signals.boosted.forest import CLASSES, Forest, single

_MOST_CELLS = 1_000_000
# Terms are looked up and summed a few at a time, so that they stay in the processor's cache.
_CACHED_CELLS = 40_000


class TreeShap:
    """Arrays of paths have a row for each step up from the leaf, and a column for each leaf."""

    def __init__(self, forest: Forest) -> None:
        self._forest, splits = forest, forest.splits
        leaves, parent = np.flatnonzero(forest.left < 0), np.arange(len(forest.left))
        parent[forest.child[splits]] = parent[forest.child[splits] + 1] = splits
        path = [leaves, parent[leaves]]
        while (parent[path[-1]] != path[-1]).any():
            path.append(parent[path[-1]])
        below, above = np.array(path[:-1]), np.array(path[1:])
        # A short path stays at its root. Every input follows such a step.
        real, steps = below != above, np.arange(len(below))
        self._nodes = np.where(real, below, forest.roots[0])
        shares = forest.cover[below].astype(float) / forest.cover[above]

        # Of the steps on one feature, the first stands for them all.
        features = np.where(real, forest.feature[above].astype(int), -1)
        alike = features[:, None] == features
        stands = real & (alike.argmax(axis=1) == steps[:, None])
        alike &= stands[:, None]
        self._masks = (alike * (1 << steps)[:, None]).sum(axis=1)
        self._shares = np.where(alike, shares, 1.0).prod(axis=1)
        self._weights = forest.value[leaves].astype(float)

        classes = (forest.roots.searchsorted(leaves, side="right") - 1) % len(CLASSES)
        self.base_values = np.bincount(classes, self._weights * shares.prod(axis=0), len(CLASSES))
        # The steps that stand, in runs that each add up to one feature's value for one class.
        targets = (features * len(CLASSES) + classes).ravel()
        self._order = np.flatnonzero(stands)[targets[stands.ravel()].argsort(kind="stable")]
        self._targets, self._starts = np.unique(targets[self._order], return_index=True)

    def values(self, inputs: Floats) -> Floats:
        """Of the shape (classes, inputs, features). With `base_values` they sum to the margins."""
        values = np.zeros((inputs.shape[1] * len(CLASSES), len(inputs)))
        depth, batch = len(self._nodes), max(1, _MOST_CELLS // self._nodes.size)
        table = self._of_patterns(np.arange(2**depth)[None]) if 2**depth < min(batch, len(inputs)) else None
        for first in range(0, len(inputs) if len(self._order) else 0, batch):
            patterns = self._patterns(inputs[first : first + batch])
            if table is None:
                terms = self._of_patterns(patterns).reshape(self._nodes.size, -1)[self._order]
                sums = np.add.reduceat(terms, self._starts)
            else:
                sums = np.concatenate(list(self._looked_up(table, patterns)))
            values[self._targets, first : first + batch] = sums
        return values.reshape(inputs.shape[1], len(CLASSES), len(inputs)).transpose(1, 2, 0)

    def _looked_up(self, table: Floats, patterns: Ints) -> Iterator[Floats]:
        leaves, offsets = self._order % len(patterns), self._order[:, None] * table.shape[-1]
        runs, bounds = len(self._starts), [*self._starts.tolist(), len(leaves)]
        step = max(1, runs * _CACHED_CELLS // (len(leaves) * patterns.shape[1]))
        for run in range(0, runs, step):
            own = slice(bounds[run], bounds[min(run + step, runs)])
            terms = table.take(patterns[leaves[own]] + offsets[own])
            yield np.add.reduceat(terms, self._starts[run : run + step] - own.start)

    def _patterns(self, inputs: Floats) -> Ints:
        """For each leaf and input, a bit for each step: whether the input would take it."""
        forest, splits = self._forest, self._forest.splits
        right = forest.goes_right(splits[:, None], single(inputs).T[forest.feature[splits]])
        taken = np.ones((len(forest.left), len(inputs)), np.uint16)
        taken[forest.child[splits]], taken[forest.child[splits] + 1] = ~right, right
        return np.asarray(sum(taken[nodes] << step for step, nodes in enumerate(self._nodes)))

    def _of_patterns(self, patterns: Ints) -> Floats:
        """The Shapley value of each step's feature, of the shape (steps, leaves, patterns)."""
        masks, shares = self._masks[..., None], self._shares[..., None]
        gain = ((patterns & masks) == masks) - shares
        total = np.zeros_like(gain)
        for point, weight in _quadrature(len(masks)):
            factors = shares + point * gain
            total += weight * factors.prod(axis=0) / factors
        return np.asarray(total * gain * self._weights[:, None])


@cache
def _quadrature(depth: int) -> list[tuple[float, float]]:
    """Points in (0, 1) and their weights, exact for a product of `depth` - 1 linear factors."""
    points, weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    return list(zip((points + 1) / 2, weights / 2, strict=True))

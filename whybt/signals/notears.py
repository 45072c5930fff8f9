"""The NOTEARS-linear prediction model (NLBPM).

The target is a leaf of the graph, so no cycle passes through it and the NOTEARS objective splits exactly in
two: an L1 logistic regression for the edges into the target, which is all that trading needs, and a
least-squares problem for the edges among the features.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.signals.dag import fit_dag
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import LinearModel, standardise
from whybt.signals.logistic import logistic_path
from whybt.signals.provider import Provider
from whybt.signals.search import AlphaSearch
from whybt.signals.training import Training

# Takes the features' names, their rows, the labels and some alphas. Gives a model for each alpha.
Solver = Callable[[tuple[str, ...], Floats, Bools, Sequence[float]], list[LinearModel]]


def solve(names: tuple[str, ...], rows: Floats, labels: Bools, alphas: Sequence[float]) -> list[LinearModel]:
    standard, mean, scale = standardise(rows)
    path = logistic_path(standard, labels, [_penalty(alpha, rows) for alpha in alphas])
    return [LinearModel(names, mean, scale, fit[:-1], float(fit[-1])) for fit in path]


class NotearsLinear(Provider):
    causal = True

    def __init__(self, features: Sequence[FeatureSpec], search: AlphaSearch, solver: Solver = solve) -> None:
        self.features, self._search, self._solver = features, search, solver

    def fit(self, training: Training) -> LinearModel:
        names, search = self.layout.features, self._search

        def evaluate(alphas: Sequence[float]) -> Floats:
            models = self._solver(names, training.train.inputs, training.train.rose, alphas)
            return training.trial_returns(
                np.array([each.score(training.validation.inputs) for each in models])
            )

        found: dict[str, Any] = {"alpha": search.alpha_max}
        if search.alpha_max != search.alpha_min:
            # With nothing to validate on, all alphas tie.
            best = search.best(evaluate) if training.validation else (search.alpha_max, None)
            found["alpha"], found["validation_return"] = best
        [model] = self._solver(names, training.both.inputs, training.both.rose, [found["alpha"]])
        return replace(model, found=found)


def feature_graph(rows: Floats, alpha: float) -> Floats:
    """The acyclic graph among the standardised features: entry [i, j] is the weight of the edge i -> j."""
    standard, _, _ = standardise(rows)
    return fit_dag(standard.T @ standard / len(rows), _penalty(alpha, rows))


def _penalty(alpha: float, rows: Floats) -> float:
    """CausalNex divides its alpha by the number of nodes, and the target is one of them."""
    return alpha / (len(rows[0]) + 1)

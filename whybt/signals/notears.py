"""The NOTEARS-linear prediction model (NLBPM), and the alpha search that its extensions share.

The target is a leaf of the graph, so no cycle passes through it and the NOTEARS objective splits exactly in
two: an L1 logistic regression for the edges into the target, which is all that trading needs, and a
least-squares problem for the edges among the features.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.errors import InputError
from whybt.signals.dag import penalty_of
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import LinearModel, standardise
from whybt.signals.logistic import logistic_path
from whybt.signals.provider import Model, Provider
from whybt.signals.search import AlphaSearch
from whybt.signals.training import Examples, Training

# Takes the features' names, their rows, the labels and some alphas. Gives a model for each alpha.
Solver = Callable[[tuple[str, ...], Floats, Bools, Sequence[float]], list[LinearModel]]
MOST_WEIGHTS = 1000


def solve(
    names: tuple[str, ...], rows: Floats, labels: Bools, alphas: Sequence[float], nodes: int | None = None
) -> list[LinearModel]:
    """`nodes` is the number of features, if the rows also hold their lags."""
    standard, mean, scale = standardise(rows)
    path = logistic_path(standard, labels, [penalty_of(alpha, nodes or len(rows[0])) for alpha in alphas])
    return [LinearModel(names, mean, scale, fit[:-1], float(fit[-1])) for fit in path]


class Notears[M: Model](Provider):
    """Takes the alpha with the best validation return, and fits it again on both spans."""

    causal = True

    def __init__(self, features: Sequence[FeatureSpec], search: AlphaSearch) -> None:
        self.features, self._search = features, search

    def check_size(self, each: int, setting: str) -> None:
        """Each feature has `each` weights. A Newton step takes the cube of their number in time."""
        if (weights := each * len(self.layout.features)) > MOST_WEIGHTS:
            raise InputError(
                f"The model would have {weights:,} weights, and the limit is {MOST_WEIGHTS:,}. "
                f"Use fewer features, or lower {setting}."
            )

    @abstractmethod
    def solve(self, inputs: Floats, labels: Bools, alphas: Sequence[float]) -> list[M]:
        """A model for each alpha."""

    @abstractmethod
    def labelled(self, model: M, found: Mapping[str, Any]) -> M:
        """`model` with these details."""

    def fit(self, training: Training) -> M:
        search = self._search

        def evaluate(alphas: Sequence[float]) -> Floats:
            models = self.solve(training.train.inputs, training.train.rose, alphas)
            return training.trial_returns(
                np.array([each.score(training.validation.inputs) for each in models])
            )

        found: dict[str, Any] = {"alpha": search.alpha_max}
        if search.alpha_max != search.alpha_min:
            # With nothing to validate on, all alphas tie.
            best = search.best(evaluate) if training.validation else (search.alpha_max, None)
            found["alpha"], found["validation_return"] = best
        [model] = self.solve(training.both.inputs, training.both.rose, [found["alpha"]])
        return self.labelled(model, found)

    def refit(self, model: Model, examples: Examples) -> M:
        return self.solve(examples.inputs, examples.rose, [model.details()["alpha"]])[0]


class NotearsLinear(Notears[LinearModel]):
    def __init__(self, features: Sequence[FeatureSpec], search: AlphaSearch, solver: Solver = solve) -> None:
        super().__init__(features, search)
        self.solver = solver

    def solve(self, inputs: Floats, labels: Bools, alphas: Sequence[float]) -> list[LinearModel]:
        return self.solver(self.layout.features, inputs, labels, alphas)

    def labelled(self, model: LinearModel, found: Mapping[str, Any]) -> LinearModel:
        return replace(model, found=found)

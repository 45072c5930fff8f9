"""The NOTEARS-linear prediction model (NLBPM).

The target is a leaf of the graph, so no cycle passes through it and the NOTEARS objective splits exactly in
two: an L1 logistic regression for the edges into the target, which is all that trading needs, and a
least-squares problem for the edges among the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from whybt.arrays import Bools, Floats
from whybt.signals.dag import fit_dag
from whybt.signals.features import FeatureSet
from whybt.signals.linear import LinearModel, standardise
from whybt.signals.logistic import logistic_path


@dataclass(frozen=True)
class NotearsLinear:
    features: FeatureSet
    alpha_range: tuple[float, float]
    min_rows: int = 30

    def fit(self, rows: Floats, labels: Bools, alphas: Sequence[float]) -> list[LinearModel]:
        standard, mean, scale = standardise(rows)
        path = logistic_path(standard, labels, [_penalty(alpha, rows) for alpha in alphas])
        return [LinearModel(self.features.names, mean, scale, fit[:-1], float(fit[-1])) for fit in path]


def feature_graph(rows: Floats, alpha: float) -> Floats:
    """The acyclic graph among the standardised features: entry [i, j] is the weight of the edge i -> j."""
    standard, _, _ = standardise(rows)
    return fit_dag(standard.T @ standard / len(rows), _penalty(alpha, rows))


def _penalty(alpha: float, rows: Floats) -> float:
    """CausalNex divides its alpha by the number of nodes, and the target is one of them."""
    return alpha / (len(rows[0]) + 1)

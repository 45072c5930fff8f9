"""A linear model on standardised features."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.signals.dag import fit_dag, penalty_of
from whybt.signals.logistic import one_thread
from whybt.signals.provider import Graph, Model
from whybt.signals.shapley import Attribution, Background
from whybt.signals.stored import State


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    features: tuple[str, ...]
    mean: Floats
    scale: Floats
    weights: Floats
    intercept: float
    found: Mapping[str, Any] = field(default_factory=dict)
    # The edges among the features, if the solver gave them. Otherwise they are fitted when asked for.
    graph: Floats | None = None

    def __post_init__(self) -> None:
        for array in (self.mean, self.scale, self.weights):
            array.setflags(write=False)

    def score(self, inputs: Floats) -> Floats:
        # Not a matrix product, whose last bits depend on how many rows are scored at once.
        return np.asarray(self._terms(inputs).sum(axis=1) + self.intercept)

    def attribute(self, one: Floats, background: Background) -> Attribution:
        """Exact interventional SHAP values, with the fitted rows as the background."""
        return Attribution("linear, exact", self.intercept, self._terms(one), self.mean)

    def attribute_all(self, inputs: Floats, background: Background) -> dict[str, Floats]:
        return {"score": self._terms(inputs)}

    def edges(self) -> dict[str, float]:
        return dict(zip(self.features, self.weights.tolist(), strict=True))

    def feature_edges(self, inputs: Floats, nodes: int | None = None) -> Graph:
        among = feature_graph(inputs, self.found["alpha"], nodes) if self.graph is None else self.graph
        columns = zip(self.features, among.T.tolist(), strict=False)
        return {target: dict(zip(self.features, column, strict=True)) for target, column in columns}

    def details(self) -> Mapping[str, Any]:
        return self.found

    def state(self) -> State:
        return {
            "kind": "linear",
            "features": list(self.features),
            "mean": self.mean.tolist(),
            "scale": self.scale.tolist(),
            "weights": self.weights.tolist(),
            "intercept": self.intercept,
            "found": self.found,
            "graph": self.graph,
        }

    @classmethod
    def from_state(cls, state: State) -> LinearModel:
        mean, scale, weights = (np.array(state[name], dtype=float) for name in ("mean", "scale", "weights"))
        return cls(
            tuple(state["features"]),
            mean,
            scale,
            weights,
            state["intercept"],
            state["found"],
            graph=state["graph"] and np.array(state["graph"]),
        )

    def _terms(self, rows: Floats) -> Floats:
        # Adding zero turns the -0.0 of an unused feature into 0.0.
        return np.ascontiguousarray((rows - self.mean) / self.scale * self.weights + 0.0)


def feature_graph(rows: Floats, alpha: float, nodes: int | None = None) -> Floats:
    """The acyclic graph among the standardised features: entry [i, j] is the weight of the edge i -> j.

    `nodes` is the number of features, if the rows also hold their lags.
    """
    standard, _, _ = standardise(rows)
    with one_thread():
        return fit_dag(standard.T @ standard / len(rows), penalty_of(alpha, nodes or len(rows[0])), nodes)


def standardise(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The standardised rows, their means and their population deviations. A constant column becomes 0."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(rows))
    # Rounding leaves a constant column a tiny deviation, which must not be blown up into a feature.
    constant = deviation <= 1e-11 * np.abs(mean)
    scale = np.where(constant, 1.0, deviation)
    centred[:, constant] = 0.0
    centred /= scale
    return centred, mean, scale

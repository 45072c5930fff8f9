"""NOTEARS-MLP ("Learning Sparse Nonparametric DAGs") with the target as a leaf.

No cycle passes through a leaf, so the target's network is fitted by itself, with no acyclicity constraint.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.signals.dag import fit_order, penalty_of
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import standardise
from whybt.signals.mlp.solver import Network, fit_network, log_loss, squared_loss
from whybt.signals.notears import Notears
from whybt.signals.provider import Graph, Model
from whybt.signals.search import AlphaSearch
from whybt.signals.shapley import Attribution, Background, roughly_sampled, typical
from whybt.signals.stored import State

# A fit begins with a few steps at a weak penalty. A strong one would drop an input before its use is found.
_LOOSE_PENALTY, _LOOSE_STEPS = 5e-4, 10
# A network's output is bounded, so a feature is predicted at this fraction of its size.
_SHRUNK = 0.25
_GRAPH_STEPS = 20


@dataclass(frozen=True, eq=False)
class MlpModel(Model):
    """`effects` are the weights of its edges."""

    features: tuple[str, ...]
    mean: Floats
    scale: Floats
    network: Network
    effects: Floats
    found: Mapping[str, Any] = field(default_factory=dict)

    def score(self, inputs: Floats) -> Floats:
        return self._score(self._standard(inputs))

    def attribute(self, one: Floats, background: Background) -> Attribution:
        """An input without an edge has no effect, so only the others are players."""
        sample, values = background(), np.zeros(len(one))
        rough = self.network.only(self._used).score
        found = roughly_sampled(self._score, rough, self._standard(one), self._standard(sample))
        values[self._used], errors = found.values, None
        if found.errors is not None:
            errors = np.zeros(len(one))
            errors[self._used] = found.errors
        return replace(found, values=values, typical=typical(sample), errors=errors)

    def edges(self) -> dict[str, float]:
        return dict(zip(self.features, self.effects.tolist(), strict=True))

    def feature_edges(self, inputs: Floats) -> Graph:
        """Each feature has a network on those before it, in the order of the linear graph. So there is no cycle."""
        standard, penalty = standardise(inputs)[0], penalty_of(self.found["alpha"], len(self.features))
        order, graph = fit_order(standard.T @ standard / len(standard), penalty), {}
        for place, node in enumerate(order[1:], start=1):
            rows, start = standard[:, order[:place]], Network.seeded(place, len(self.network.second), 0)
            fit = fit_network(
                rows, _SHRUNK * standard[:, node], squared_loss, _SHRUNK * penalty, start, _GRAPH_STEPS
            )
            parents = (self.features[each] for each in order[:place])
            graph[self.features[node]] = dict(
                zip(parents, (fit.effects(rows) / _SHRUNK).tolist(), strict=True)
            )
        return graph

    def details(self) -> Mapping[str, Any]:
        return self.found

    def state(self) -> State:
        arrays = {"mean": self.mean, "scale": self.scale, "effects": self.effects}
        return (
            {"kind": "mlp", "features": list(self.features), "found": self.found}
            | arrays
            | self.network._asdict()
        )

    @classmethod
    def from_state(cls, state: State) -> MlpModel:
        mean, scale, first, second, effects = (
            np.array(state[name], dtype=float) for name in ("mean", "scale", "first", "second", "effects")
        )
        network = Network(first, second, state["intercept"])
        return cls(tuple(state["features"]), mean, scale, network, effects, state["found"])

    @property
    def _used(self) -> Bools:
        return np.asarray(self.network.first[:-1].any(axis=1))

    def _standard(self, inputs: Floats) -> Floats:
        return ((inputs - self.mean) / self.scale)[..., self._used]

    def _score(self, standard: Floats) -> Floats:
        # Not a matrix product, whose last bits depend on how many rows are scored at once.
        first, second, intercept = self.network.only(self._used)
        sums = np.tile(first[-1], (len(standard), 1))
        for column, weights in zip(standard.T, first[:-1], strict=True):
            sums += column[:, None] * weights
        return np.asarray((np.tanh(sums) * second).sum(axis=1) + intercept)


class NotearsMlp(Notears[MlpModel]):
    def __init__(self, features: Sequence[FeatureSpec], search: AlphaSearch, hidden: int) -> None:
        super().__init__(features, search)
        self._hidden = hidden
        self.check_size(hidden, "hidden")

    def solve(self, inputs: Floats, labels: Bools, alphas: Sequence[float]) -> list[MlpModel]:
        names, (standard, mean, scale) = self.layout.features, standardise(inputs)
        fit = partial(fit_network, standard, labels.astype(float), log_loss)
        start = fit(_LOOSE_PENALTY, Network.seeded(len(names), self._hidden, self._search.seed), _LOOSE_STEPS)
        networks = (fit(penalty_of(alpha, len(names)), start) for alpha in alphas)
        return [MlpModel(names, mean, scale, each, each.effects(standard)) for each in networks]

    def labelled(self, model: MlpModel, found: Mapping[str, Any]) -> MlpModel:
        return replace(model, found=found)

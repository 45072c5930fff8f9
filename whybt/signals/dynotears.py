"""Lagged edges in the manner of DYNOTEARS ("DYNOTEARS: Structure Learning from Time-Series Data").

The target is a leaf, so its edges are an L1 logistic regression on the features of the last few candles. The
deciding candle's features have an acyclic graph among them, and edges from any earlier candle.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.signals import notears
from whybt.signals.edge_names import lagged
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import LinearModel
from whybt.signals.provider import Graph, Model
from whybt.signals.search import AlphaSearch
from whybt.signals.shapley import Attribution, Background
from whybt.signals.stored import State


@dataclass(frozen=True, eq=False)
class LaggedModel(Model):
    """`linear` reads a window as one row."""

    linear: LinearModel
    lags: int

    def score(self, inputs: Floats) -> Floats:
        return self.linear.score(_as_rows(inputs))

    def attribute(self, one: Floats, background: Background) -> Attribution:
        """Exact. A feature's value is the sum over its lags."""
        found = self.attribute_lags(one, background)
        values, usual = (each.reshape(one.shape) for each in (found.values, found.typical))
        return replace(found, values=values.sum(axis=0), typical=usual[-1])

    def attribute_lags(self, one: Floats, background: Background) -> Attribution:
        found = self.linear.attribute(_as_rows(one[None])[0], background)
        values, usual = (each.reshape(one.shape)[::-1].ravel() for each in (found.values, found.typical))
        return replace(found, values=values, typical=usual)

    def attribute_all(self, inputs: Floats, background: Background) -> dict[str, Floats]:
        terms = self.linear.attribute_all(_as_rows(inputs), background)["score"]
        return {"score": terms.reshape(inputs.shape).sum(axis=1)}

    def edges(self) -> dict[str, float]:
        return self.linear.edges()

    def feature_edges(self, inputs: Floats) -> Graph:
        return self.linear.feature_edges(_as_rows(inputs), nodes=inputs.shape[2])

    def details(self) -> Mapping[str, Any]:
        return {**self.linear.found, "window": self.lags + 1}

    def state(self) -> State:
        return {"kind": "lagged", "linear": self.linear.state(), "lags": self.lags}

    @classmethod
    def from_state(cls, state: State) -> LaggedModel:
        return cls(LinearModel.from_state(state["linear"]), state["lags"])


class Dynotears(notears.Notears[LaggedModel]):
    def __init__(self, features: Sequence[FeatureSpec], search: AlphaSearch, lags: int) -> None:
        super().__init__(features, search)
        self.lookback, self._lags = lags + 1, lags
        self.check_size(lags + 1, "lags")

    @property
    def edge_names(self) -> tuple[str, ...]:
        return lagged(self.layout.features, self._lags)

    def solve(self, inputs: Floats, labels: Bools, alphas: Sequence[float]) -> list[LaggedModel]:
        models = notears.solve(self.edge_names, _as_rows(inputs), labels, alphas, nodes=inputs.shape[2])
        return [LaggedModel(each, self._lags) for each in models]

    def labelled(self, model: LaggedModel, found: Mapping[str, Any]) -> LaggedModel:
        return replace(model, linear=replace(model.linear, found=found))


def _as_rows(windows: Floats) -> Floats:
    """The newest candle first. Of two equal columns, the solver takes the first."""
    return np.reshape(windows[:, ::-1], (len(windows), windows.shape[1] * windows.shape[2]))

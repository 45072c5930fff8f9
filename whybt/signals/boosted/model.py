"""A fitted model. It needs no XGBoost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from whybt.arrays import Floats, Ints
from whybt.signals.boosted.forest import CLASSES, Forest
from whybt.signals.boosted.tree_shap import TreeShap
from whybt.signals.provider import Model
from whybt.signals.shapley import Attribution, Background, typical
from whybt.signals.stored import State
from whybt.signals.table import Layout

DOWN, FLAT, UP = range(len(CLASSES))


def labels(returns: Floats, flat_return: float) -> Ints:
    """The class of each return. One no larger in size than `flat_return` is Stationary."""
    return FLAT + (returns > flat_return).astype(np.int64) - (returns < -flat_return)


@dataclass(frozen=True, eq=False)
class BoostedModel(Model):
    """Its score is the Uptrend margin less the Downtrend margin: the log-odds of the one against the other."""

    # Without `field`, the base class's None would be its default.
    layout: Layout = field()
    forest: Forest
    found: Mapping[str, Any]

    def score(self, inputs: Floats) -> Floats:
        margins = self.forest.margins(inputs)
        return margins[:, UP] - margins[:, DOWN]

    def attribute(self, one: Floats, background: Background) -> Attribution:
        values, base = self._shap.values(one[None])[:, 0], self._shap.base_values
        chances = softmax(self.forest.margins(one[None])[0]).tolist()
        return Attribution(
            "TreeSHAP, exact",
            float(base[UP] - base[DOWN]),
            values[UP] - values[DOWN],
            typical(background()),
            extra={"classes": dict(zip(CLASSES, chances, strict=True))},
        )

    def attribute_all(self, inputs: Floats, background: Background) -> dict[str, Floats]:
        values = TreeShap(self.forest).values(inputs)
        return {
            "score": values[UP] - values[DOWN],
            **{CLASSES[each]: values[each] for each in (UP, DOWN, FLAT)},
        }

    def details(self) -> Mapping[str, Any]:
        return self.found

    def state(self) -> State:
        return {
            "kind": "xgboost",
            "features": self.layout.features,
            "found": self.found,
            **self.forest.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> BoostedModel:
        return cls(Layout(tuple(state["features"])), Forest.from_state(state), state["found"])

    @cached_property
    def _shap(self) -> TreeShap:
        return TreeShap(self.forest)

"""A model together with what it reads, as the rest of whybt uses it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.plugins import blamed_on
from whybt.signals.provider import Model, Unit
from whybt.signals.shapley import Attribution, Background
from whybt.signals.stored import State, restore
from whybt.signals.table import Layout


@dataclass(frozen=True, eq=False)
class Fitted:
    """`fill` has a value for each feature, which the model is given where that feature is missing."""

    model: Model
    layout: Layout
    unit: Unit
    horizon: int
    fill: Floats | None = None
    fitted_at: int | None = None

    def score(self, inputs: Floats) -> Floats:
        with blamed_on(self.model):
            scores = np.asarray(self.model.score(filled(inputs, self.fill)), dtype=float)
        if scores.shape != (len(inputs),) or not np.isfinite(scores).all():
            found = "NaN or infinity" if scores.shape == (len(inputs),) else f"the shape {scores.shape}"
            raise InputError(
                f"{type(self.model).__name__}.score must give one number for each of {len(inputs):,} inputs, "
                f"and gave {found}."
            )
        return scores

    def attribute(self, one: Floats, background: Background) -> Attribution:
        found = self.model.attribute(filled(one, self.fill), lambda: filled(background(), self.fill))
        total, score = found.base_value + found.values.sum(), self.score(one[None])[0]
        if not abs(total - score) <= 1e-6 * (abs(found.base_value) + np.abs(found.values).sum()):
            raise InputError(f"The SHAP values add up to {total:.6g}, and the score is {score:.6g}.")
        return found

    def state(self) -> State:
        state = self.model.state()
        return {
            **self.layout._asdict(),
            "unit": self.unit,
            "horizon": self.horizon,
            "fill": self.fill,
            "model": state,
            # With no numbers to tell them apart, each fit still gets its own hash.
            **({} if state else {"fitted_at": self.fitted_at}),
        }

    @classmethod
    def from_state(cls, state: State, restore: Callable[[State], Model] = restore) -> Fitted:
        layout, fill = Layout(tuple(state["features"]), state["lookback"]), state["fill"]
        return cls(restore(state["model"]), layout, state["unit"], state["horizon"], fill and np.array(fill))


def filled(inputs: Floats, fill: Floats | None) -> Floats:
    return inputs if fill is None else np.where(np.isnan(inputs), fill, inputs)

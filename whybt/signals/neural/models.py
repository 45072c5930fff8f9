"""Trained networks as models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from whybt.arrays import Floats
from whybt.signals.forecasts import Differentiable, at_level_of
from whybt.signals.neural.fitting import Trained
from whybt.signals.provider import Model
from whybt.signals.shapley import MOST_EXACT
from whybt.signals.stored import State
from whybt.signals.table import Layout

_THINNING = 4


@dataclass(eq=False)
class _Neural(Model):
    """`identity` tells the restorer which module to build. `choices` are shown with each trade."""

    trained: Trained
    identity: State = field(default_factory=dict)
    choices: State = field(default_factory=dict)
    layout: Layout | None = None

    def score(self, inputs: Floats) -> Floats:
        return self.trained.predictor.exact(inputs)[:, -1]

    def rough_score(self, inputs: Floats) -> Floats:
        return self.trained.predictor.rough(inputs)[:, -1]

    def comparable(self, background: Floats, one: Floats) -> Floats:
        series = self.trained.predictor.inputs.relative
        if series:
            return at_level_of(background, one, series)
        # Windows of many features are dear to score, and their values are sampled in any case.
        return background[::_THINNING] if one.ndim == 2 and one.shape[1] > MOST_EXACT else background

    def details(self) -> Mapping[str, Any]:
        losses = self.trained.losses
        if not losses.validation:
            return self.choices
        best = {"best_epoch": losses.best_epoch, "validation_loss": min(losses.validation)}
        return {**self.choices, "epochs": len(losses.validation), **best}

    def state(self) -> State:
        return {**self.identity, "choices": self.choices, **self.trained.state()}


class NeuralClassifier(_Neural):
    """Its score is the log-odds of a rise."""


class NeuralForecaster(_Neural, Differentiable):
    def forecast(self, inputs: Floats) -> Floats:
        return self.trained.predictor.exact(inputs)

    def rough(self, inputs: Floats) -> Floats:
        return self.trained.predictor.rough(inputs)

    def linearised(self, inputs: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        return self.trained.predictor.linearised(inputs)

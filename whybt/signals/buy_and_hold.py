"""The benchmark provider: always up."""

import numpy as np

from whybt.arrays import Floats
from whybt.signals.provider import Model, Provider
from whybt.signals.shapley import Attribution, Background
from whybt.signals.stored import State
from whybt.signals.training import Training


class AlwaysUp(Model):
    def score(self, inputs: Floats) -> Floats:
        return np.ones(len(inputs))

    def attribute(self, one: Floats, background: Background) -> Attribution:
        return Attribution("constant", 1.0, np.empty(0), np.empty(0))

    def state(self) -> State:
        return {"kind": "always_up"}

    @classmethod
    def from_state(cls, state: State) -> AlwaysUp:
        return cls()


class BuyAndHold(Provider):
    unit, min_rows = "margin", 0

    def fit(self, training: Training) -> AlwaysUp:
        return AlwaysUp()

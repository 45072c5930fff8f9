"""Realised volatility, as a provider that sizes trades."""

import numpy as np

from whybt.arrays import Floats
from whybt.signals.baselines.estimation import log_returns
from whybt.signals.provider import Model, Provider
from whybt.signals.stored import State
from whybt.signals.training import Training


class Deviation(Model):
    def score(self, inputs: Floats) -> Floats:
        """The sample deviation of one candle's log return."""
        return np.asarray(log_returns(inputs[..., 0]).std(axis=1, ddof=1))

    def state(self) -> State:
        return {"kind": "realised_volatility"}

    @classmethod
    def from_state(cls, state: State) -> Deviation:
        return cls()


class RealisedVolatility(Provider):
    features, unit, min_rows = ("Close",), "volatility", 0

    def __init__(self, returns: int) -> None:
        self.lookback = returns + 1

    def fit(self, training: Training) -> Deviation:
        return Deviation()

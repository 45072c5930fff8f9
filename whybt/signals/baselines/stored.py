"""Rebuilds a baseline from its stored numbers."""

import numpy as np

from whybt.signals.baselines.estimation import Extrapolation, Garch
from whybt.signals.baselines.providers import GarchDeviation, LinearForecaster
from whybt.signals.provider import Model
from whybt.signals.stored import State


def restore(state: State) -> Model:
    if "garch" in state:
        return GarchDeviation(Garch(**state["garch"]))
    return LinearForecaster(Extrapolation(*(np.array(state[name], float) for name in Extrapolation._fields)))

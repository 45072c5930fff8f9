"""The baselines as providers. Each reads a window of closes."""

from dataclasses import dataclass

import numpy as np

from whybt.arrays import Floats
from whybt.signals.baselines.estimation import Extrapolation, Garch, drift, fit_arima, fit_garch
from whybt.signals.forecasts import Forecaster, at_level_of
from whybt.signals.provider import Model, Provider
from whybt.signals.stored import State
from whybt.signals.training import Training

GARCH_LOOKBACK = 250


@dataclass(frozen=True, eq=False)
class LinearForecaster(Forecaster):
    extrapolation: Extrapolation

    def forecast(self, inputs: Floats) -> Floats:
        return self.extrapolation.returns(inputs[..., 0])

    def comparable(self, background: Floats, one: Floats) -> Floats:
        return at_level_of(background, one, ("Close",))

    def details(self) -> dict[str, int]:
        return {"window": self.extrapolation.weights.shape[1] + 1}

    def state(self) -> State:
        return {"kind": "baseline", **self.extrapolation._asdict()}


@dataclass(frozen=True)
class GarchDeviation(Model):
    garch: Garch

    def score(self, inputs: Floats) -> Floats:
        """The forecast deviation of the next candle's log return."""
        return np.sqrt(self.garch.variance(inputs[..., 0]))

    def details(self) -> dict[str, float]:
        return self.garch._asdict()

    def state(self) -> State:
        return {"kind": "baseline", "garch": self.garch._asdict()}


class Persistence(Provider):
    """The mean return of the last `returns` candles carries on. With none, tomorrow equals today."""

    features, unit, min_rows = ("Close",), "return", 0

    def __init__(self, returns: int, horizon: int) -> None:
        self.lookback: int = returns + 1
        self.horizon = horizon

    def fit(self, training: Training) -> LinearForecaster:
        return LinearForecaster(drift(self.lookback, self.horizon))


class Arima(Provider):
    features, unit = ("Close",), "return"

    def __init__(self, ar: int, ma: int, lookback: int, horizon: int) -> None:
        self.lookback: int = lookback
        self._order, self.horizon, self.min_rows = (ar, ma), horizon, 30 + 3 * (ar + ma)

    def fit(self, training: Training) -> LinearForecaster:
        return LinearForecaster(fit_arima(_log_returns(training), *self._order, self.lookback, self.horizon))


class GarchVolatility(Provider):
    features, unit, lookback, min_rows = ("Close",), "volatility", GARCH_LOOKBACK, 100

    def fit(self, training: Training) -> GarchDeviation:
        return GarchDeviation(fit_garch(_log_returns(training)))


def restore(state: State) -> Model:
    if "garch" in state:
        return GarchDeviation(Garch(**state["garch"]))
    return LinearForecaster(Extrapolation(*(np.array(state[name], float) for name in Extrapolation._fields)))


def _log_returns(training: Training) -> Floats:
    return np.log1p(training.both.returns[:, 0])

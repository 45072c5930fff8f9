"""One split of the CNN-LSTM paper's series, and each model's forecasts of its test closes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from whybt.arrays import Floats
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.research.forecasting.windows import LOOKBACK, Windows
from whybt.signals.baselines.estimation import Garch, fit_arima, fit_garch, log_returns
from whybt.signals.neural.design import design_of
from whybt.signals.neural.fitting import Lesson, Pairs, Trained, fit_network, lesson_of_returns
from whybt.signals.neural.scaling import Scaling
from whybt.signals.sources import SERIES

# The paper's min-max levels, or windows relative to their last close, as the providers that trade read them.
Inputs = Literal["levels", "relative"]

METRICS = ("mse", "mae", "r2")
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Split:
    """Models learn from the rows before `start`, and forecast the closes from there to `stop`.

    The last tenth of the earlier rows stops the training. `changes` are settings other than the paper's.
    """

    values: Floats
    start: int
    stop: int
    changes: Mapping[str, Any]

    @cached_property
    def train(self) -> Windows:
        return Windows.of(self.values, 0, self._validated_from)

    @cached_property
    def test(self) -> Windows:
        return Windows.of(self.values, self.start, self.stop)

    @property
    def actual(self) -> Floats:
        return self.test.future[:, 0]

    @property
    def unit(self) -> float:
        """The paper gives errors as shares of the whole file's range of closes. No model sees this."""
        return float(np.ptp(self.values[:, CLOSE]))

    def network(self, name: str, inputs: Inputs, seed: int) -> Trained:
        spans = self.train, Windows.of(self.values, self._validated_from, self.start)
        if inputs == "relative":
            train, validation = (Pairs(each.history, each.future / each.last_close - 1) for each in spans)
            lesson = lesson_of_returns(train, validation, "mse", SERIES)
        else:
            known = self.values[: self._validated_from]
            train, validation = (Pairs(each.history, each.future) for each in spans)
            lesson = Lesson(
                train, validation, Scaling.min_max(known), Scaling.min_max(known[:, [CLOSE]]), "mse"
            )
        return fit_network(design_of(name, seed=seed, **self.changes), lesson)

    def forecast(self, trained: Trained) -> Floats:
        outputs = trained.predictor.exact(self.test.history)
        return (self.test.last_close * (1 + outputs) if trained.predictor.inputs.relative else outputs)[:, 0]

    @cached_property
    def garch(self) -> Garch:
        return fit_garch(self.known_returns)

    @property
    def known_returns(self) -> Floats:
        return log_returns(self.values[: self.start, CLOSE])

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        last, arima = self.test.last_close[:, 0], fit_arima(self.known_returns, 1, 1, LOOKBACK, 1)
        return {
            "persistence": last,
            "arima": last * (1 + arima.returns(self.test.history[..., CLOSE])[:, 0]),
            "garch": last * np.exp(self.garch.mean),
        }

    def residuals(self, forecasts: Floats) -> Floats:
        return (self.actual - forecasts) / self.unit

    def errors(self, forecasts: Floats) -> Floats:
        """MSE, MAE and R2 along the last axis, for each row of `forecasts`."""
        residuals = self.residuals(forecasts)
        squared = (residuals**2).mean(axis=-1)
        explained = 1 - squared / (self.actual / self.unit).var()
        return np.stack([squared, np.abs(residuals).mean(axis=-1), explained], axis=-1)

    @property
    def _validated_from(self) -> int:
        return round(self.start * (1 - _VALIDATION_SHARE))

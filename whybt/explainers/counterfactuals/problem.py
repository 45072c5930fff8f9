"""A batch of counterfactual questions about one model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.explainers.counterfactuals.possible import HIGH, LOW, VOLUME, is_possible, ordered_limits, possible

Norm = Literal["l1", "l2"]
# From weights on a forecast's steps to the gradient of their weighted sum.
Gradient = Callable[[Floats], Floats]
# Takes histories, (n, candles, OHLCV), and the question that each belongs to. Gives (n, steps).
Forecast = Callable[[Floats, Ints], Floats]

_FIXED_WEIGHT = 1e12
_LOWEST_PRICE = 0.01
_PROBE, _ROUNDING = 0.01, 1e-9
_VOLUME_REACH = 10


class Subject(NamedTuple):
    """The model in question. `exact` has the last word, and `rough` may round more to be quicker."""

    exact: Forecast
    rough: Forecast
    linearised: Callable[[Floats, Ints], tuple[Floats, Gradient]] | None = None


class Found(NamedTuple):
    """For each question: the changed history, its exact forecast, and which steps of that lie in the band."""

    history: Floats
    forecast: Floats
    inside: Bools
    change: Floats

    @property
    def solved(self) -> Bools:
        return np.asarray(self.inside.all(axis=1))


@dataclass(frozen=True, eq=False)
class Problem:
    """Which change to each `actual` history puts its forecast between `low` and `high`?

    Searches work on changes in units of `unit`, (n, 1, OHLCV), and on forecasts in units of `forecast_unit`,
    (n, 1), which is min-max scaling. `free`, (candles, OHLCV), says what may change. No price moves by more
    than `reach` of itself, and no volume rises by more than ten times `reach` of its unit.
    """

    subject: Subject
    actual: Floats
    low: Floats
    high: Floats
    unit: Floats
    forecast_unit: Floats
    free: Bools = field(default_factory=lambda: np.ones((1, 5), bool))
    reach: float = np.inf
    norm: Norm = "l2"
    least_volume: Floats | float = 0.0

    @property
    def everyone(self) -> Ints:
        return np.arange(len(self.actual))

    def history(self, change: Floats, rows: Ints) -> Floats:
        return self.actual[rows] + change * self.unit[rows]

    def forecast(self, change: Floats, rows: Ints) -> Floats:
        return self.subject.rough(self.history(change, rows), rows) / self.forecast_unit[rows]

    @cached_property
    def band(self) -> tuple[Floats, Floats]:
        return self.low / self.forecast_unit, self.high / self.forecast_unit

    def outside(self, forecast: Floats, rows: Ints, margin: Floats | float = 0.0) -> Floats:
        """How far each step lies above the band, or negative, below it."""
        inside: Floats = np.clip(forecast, self.band[0][rows] + margin, self.band[1][rows] - margin)
        return forecast - inside

    def distance(self, change: Floats) -> Floats:
        return np.asarray(
            np.linalg.norm(change.reshape(len(change), -1), 1 if self.norm == "l1" else 2, axis=1)
        )

    def linearised(self, change: Floats, rows: Ints) -> tuple[Floats, Gradient]:
        """A model without gradients gets secants, from a small step each way in every free value."""
        if self.subject.linearised is None:
            slopes = np.stack([self._secants(*each) for each in zip(change, rows.tolist(), strict=True)])
            return self.forecast(change, rows), lambda weights: np.einsum("nt,ntcs->ncs", weights, slopes)
        forecast, gradient = self.subject.linearised(self.history(change, rows), rows)
        scale = self.forecast_unit[rows]
        return forecast / scale, lambda weights: gradient(weights / scale) * self.unit[rows] * self.free

    def project(self, change: Floats, rows: Ints, give: Floats | float = 1.0) -> Floats:
        """The nearest change that is allowed and leaves possible candles. `give` softens values."""
        return (self._possible(change, rows, give) - self.actual[rows]) / self.unit[rows]

    def candles(self, change: Floats) -> Floats:
        """Each question's changed history, possible to the last digit. What did not move keeps its digits."""
        history = self._possible(change, self.everyone, 1.0)
        history = np.where(np.abs(history - self.actual) > _ROUNDING * self.unit, history, self.actual)
        history[..., HIGH] = history[..., :VOLUME].max(axis=2)
        history[..., LOW] = history[..., :VOLUME].min(axis=2)
        return history

    def allows(self, history: Floats) -> bool:
        least, most = self._limits
        slack = 2 * _ROUNDING * self.unit * self.free
        return is_possible(history) and bool(((least - slack <= history) & (history <= most + slack)).all())

    def judge(self, change: Floats) -> Found:
        """Let the model forecast again from the changed histories."""
        history = self.candles(change)
        forecast = self.subject.exact(history, self.everyone)
        inside = (self.low <= forecast) & (forecast <= self.high)
        return Found(history, forecast, inside, (history - self.actual) / self.unit)

    def _possible(self, change: Floats, rows: Ints, give: Floats | float) -> Floats:
        weights = np.where(self.free, 1.0, _FIXED_WEIGHT) / (give * self.unit[rows] ** 2)
        least, most = self._limits
        return possible(self.history(change * self.free, rows), weights, least[rows], most[rows])

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        least, most = self.actual * max(1 - self.reach, _LOWEST_PRICE), self.actual.copy()
        most[..., :VOLUME] *= 1 + self.reach
        least[..., VOLUME] = self.least_volume
        # A market that reports no volume is given none.
        traded = self.actual[..., VOLUME].any(axis=1, keepdims=True)
        most[..., VOLUME] += np.where(traded, _VOLUME_REACH * self.reach * self.unit[..., VOLUME], 0)
        return ordered_limits(np.where(self.free, least, self.actual), np.where(self.free, most, self.actual))

    def _secants(self, change: Floats, row: int) -> Floats:
        candle, series = np.nonzero(np.broadcast_to(self.free, change.shape))
        index, rows = np.arange(len(candle)), np.full(2 * len(candle), row)
        probes = np.zeros((2, len(candle), *change.shape))
        probes[:, index, candle, series] = [[_PROBE], [-_PROBE]]
        least, most = ((each[row] - self.actual[row]) / self.unit[row] for each in self._limits)
        tried = np.clip(change + probes, least, most)
        up, down = np.split(self.forecast(tried.reshape(-1, *change.shape), rows), 2)
        width = (tried[0] - tried[1])[index, candle, series]
        slopes = np.zeros((up.shape[1], *change.shape))
        slopes[:, candle, series] = (up - down).T / np.where(width > 0, width, np.inf)
        return slopes


def window_ranges(actual: Floats) -> Floats:
    """Min-max scaling by each window itself: the range of its prices, and its largest volume."""
    highest = actual[:, :, HIGH].max(axis=1)
    prices = np.maximum(highest - actual[:, :, LOW].min(axis=1), 1e-4 * highest)
    volume = actual[:, :, VOLUME].max(axis=1)
    return np.column_stack([*[prices] * VOLUME, np.where(volume > 0, volume, 1.0)])[:, None]

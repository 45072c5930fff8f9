"""Decisions of one model, as histories of candles that can be changed and scored again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.explainers.counterfactuals.problem import Gradient, Subject
from whybt.explainers.moment import Moment
from whybt.market.candles import FIELDS
from whybt.signals.fitted import filled
from whybt.signals.forecasts import Differentiable, Forecaster
from whybt.signals.sources import SERIES

# Histories are at least this long, so that bands and pictures have something to go by.
_SHORTEST = 30


class Scene:
    """A model that reads nothing but candles can have its whole window changed.

    For one that reads indicators, only the deciding candle can change, and they are computed again from it.
    """

    def __init__(self, moments: Sequence[Moment], length: int = 0) -> None:
        self.moments, self.fitted = moments, moments[0].model
        layout = self.fitted.layout
        self._direct = set(layout.features) <= set(SERIES)
        self._columns = [SERIES.index(name) for name in layout.features if self._direct]
        self.movable = (layout.lookback or 1) if self._direct else 1
        self.length = min(max(layout.lookback or 1, _SHORTEST, length), len(moments[0].candles))

    @cached_property
    def actual(self) -> Floats:
        """(moments, candles, OHLCV)"""
        columns = [[getattr(each.candles, name)[-self.length :] for name in FIELDS] for each in self.moments]
        return np.ascontiguousarray(np.array(columns).transpose(0, 2, 1))

    def free(self, series: Sequence[str] = FIELDS, last: int | None = None) -> Bools:
        recent = np.arange(self.length)[::-1] < min(self.movable, last or self.movable)
        return np.asarray(np.outer(recent, [name in series for name in FIELDS]))

    def inputs(self, histories: Floats, rows: Ints) -> Floats:
        if self._direct:
            window = histories[:, -self.movable :, self._columns]
            return window if self.fitted.layout.lookback else window[:, 0]
        inputs = np.empty((len(rows), *self.moments[0].input.shape))
        for row in np.unique(rows).tolist():
            moment, latest = self.moments[row], histories[rows == row, -1]
            copies = moment.candles[np.full(len(latest), -1)]
            inputs[rows == row] = moment.peek(
                replace(copies, **dict(zip(FIELDS, latest.T.copy(), strict=True)))
            )
        return inputs

    def outputs(self, inputs: Floats) -> Floats:
        """(inputs, steps), whose last step is the score. Only a `Forecaster` gives the steps before it."""
        model = self.fitted.model
        if isinstance(model, Forecaster):
            return model.forecast(filled(inputs, self.fitted.fill))
        return self.fitted.score(inputs)[:, None]

    @cached_property
    def actual_outputs(self) -> Floats:
        return self.outputs(np.array([each.input for each in self.moments]))

    @property
    def has_gradients(self) -> bool:
        return self._direct and isinstance(self.fitted.model, Differentiable)

    def subject(self, *, in_prices: bool) -> Subject:
        """The model as one that gives its forecast closes, or else its score alone."""

        def shown(outputs: Floats, histories: Floats) -> Floats:
            return histories[:, -1:, CLOSE] * (1 + outputs) if in_prices else outputs[:, -1:]

        def exact(histories: Floats, rows: Ints) -> Floats:
            return shown(self.outputs(self.inputs(histories, rows)), histories)

        model = self.fitted.model
        if not (self._direct and isinstance(model, Differentiable)):
            return Subject(exact, exact)

        def linearised(histories: Floats, rows: Ints) -> tuple[Floats, Gradient]:
            returns, by_input = model.linearised(self.inputs(histories, rows))

            def gradient(weights: Floats) -> Floats:
                on_returns, slopes = np.zeros_like(returns), np.zeros_like(histories)
                on_returns[:, -weights.shape[1] :] = weights * (histories[:, -1:, CLOSE] if in_prices else 1)
                slopes[:, -self.movable :, self._columns] = by_input(on_returns).reshape(
                    len(rows), self.movable, -1
                )
                if in_prices:
                    slopes[:, -1, CLOSE] += np.vecdot(weights, 1 + returns)
                return slopes

            return shown(returns, histories), gradient

        return Subject(
            exact,
            lambda histories, rows: shown(model.rough(self.inputs(histories, rows)), histories),
            linearised,
        )

"""Daily candles, cut into windows and their next closes."""

import os
from dataclasses import dataclass

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.errors import InputError
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.market.candles import Candles
from whybt.market.files import read_candles
from whybt.market.resample import resample
from whybt.market.times import DAY

LOOKBACK = 30


@dataclass(frozen=True, eq=False)
class Windows:
    """`history` is (windows, LOOKBACK, OHLCV). `first` is the row of the first of the `future` closes."""

    history: Floats
    future: Floats
    first: Ints

    @classmethod
    def of(cls, values: Floats, start: int, stop: int, horizon: int = 1, stride: int = 1) -> Windows:
        """Those whose future lies within the rows from `start` to `stop`. Their history may reach back."""
        first = np.arange(max(start, LOOKBACK), stop - horizon + 1, stride)
        history = values[first[:, None] + np.arange(-LOOKBACK, 0)]
        return cls(history, values[first[:, None] + np.arange(horizon), CLOSE], first)

    @property
    def last_close(self) -> Floats:
        return self.history[:, -1:, CLOSE]


def ohlcv(candles: Candles) -> Floats:
    return np.column_stack(list(candles.columns.values()))


def daily_candles(file: str | os.PathLike[str]) -> Candles:
    candles = read_candles(file).candles
    if candles.timeframe > DAY:
        raise InputError(f"The candles in {file} are longer than a day. The paper uses daily ones.")
    return resample(candles, DAY)[0]

"""A backtrader feed over candles in memory."""

from datetime import date

import backtrader as bt
import numpy as np

from whybt.market.candles import Candles
from whybt.market.times import DAY, MINUTE, SECOND

_EPOCH_DAY = date(1970, 1, 1).toordinal()
_FRAMES = ((DAY, bt.TimeFrame.Days), (MINUTE, bt.TimeFrame.Minutes), (SECOND, bt.TimeFrame.Seconds))


class CandleFeed(bt.feed.DataBase):
    """Bars are stamped with their open time."""

    def __init__(self, candles: Candles, symbol: str) -> None:
        unit, self.p.timeframe = next(frame for frame in _FRAMES if candles.timeframe % frame[0] == 0)
        self.p.compression, self.p.name = candles.timeframe // unit, symbol
        self._candles = candles
        self._columns = candles.columns | {
            "datetime": candles.time / DAY + _EPOCH_DAY,
            "openinterest": np.zeros(len(candles)),
        }

    # backtrader's own times are float days, which cannot hold every millisecond.
    def open_time(self) -> int:
        return int(self._candles.time[len(self) - 1])

    def close_time(self) -> int:
        return self.open_time() + self._candles.timeframe

    def preload(self) -> None:
        for name, column in self._columns.items():
            getattr(self.lines, name).array.frombytes(column.tobytes())

    def _load(self) -> bool:
        row = len(self) - 1
        if row >= len(self._candles):
            return False
        for name, column in self._columns.items():
            getattr(self.lines, name)[0] = column[row]
        return True

    # The tick_* attributes serve bars that are still forming. Keeping them costs a third of a replay.
    def _tick_nullify(self) -> None:
        pass

    def _tick_fill(self, force: bool = False) -> None:
        pass

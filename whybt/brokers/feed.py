"""backtrader feeds of candles: in memory for a replay, or as they close for a live run."""

from collections.abc import Callable
from datetime import date
from typing import Literal

import backtrader as bt
import numpy as np

from whybt.arrays import Floats
from whybt.market.candles import Candles
from whybt.market.times import DAY, MINUTE, SECOND

EPOCH_DAY = date(1970, 1, 1).toordinal()
_FRAMES = ((DAY, bt.TimeFrame.Days), (MINUTE, bt.TimeFrame.Minutes), (SECOND, bt.TimeFrame.Seconds))


class _Feed(bt.feed.DataBase):
    """Bars are stamped with their open time."""

    def __init__(self, symbol: str, length: int) -> None:
        unit, self.p.timeframe = next(frame for frame in _FRAMES if length % frame[0] == 0)
        self.p.compression, self.p.name, self._length = length // unit, symbol, length

    # backtrader's own times are float days, which cannot hold every millisecond.
    def open_time(self) -> int:
        raise NotImplementedError

    def close_time(self) -> int:
        return self.open_time() + self._length

    def _show(self, candle: Candles) -> bool:
        for name, column in _lines(candle).items():
            getattr(self.lines, name)[0] = float(column[0])
        return True

    # The tick_* attributes serve bars that are still forming, and are costly to keep.
    def _tick_nullify(self) -> None:
        pass

    def _tick_fill(self, force: bool = False) -> None:
        pass


class CandleFeed(_Feed):
    def __init__(self, candles: Candles, symbol: str) -> None:
        super().__init__(symbol, candles.timeframe)
        self._candles, self._times = candles, self.lines.datetime

    def open_time(self) -> int:
        # len(self) goes through four of backtrader's layers.
        return self._candles.time.item(self._times.lencount - 1)

    def preload(self) -> None:
        for name, column in _lines(self._candles).items():
            getattr(self.lines, name).array.frombytes(column.tobytes())

    def _load(self) -> bool:
        return len(self) <= len(self._candles) and self._show(self._candles[len(self) - 1 : len(self)])


class LiveFeed(_Feed):
    """`next_candle` gives a closed candle, None while another feed has one, and False when the run is over."""

    def __init__(
        self, next_candle: Callable[[], Candles | Literal[False] | None], symbol: str, length: int
    ) -> None:
        super().__init__(symbol, length)
        self._next_candle, self._open_time = next_candle, 0

    def islive(self) -> bool:
        return True

    def open_time(self) -> int:
        return self._open_time

    def load(self) -> bool | None:
        # backtrader would move the lines on first, and so hide the last candle for as long as we wait.
        self._candle = self._next_candle()
        return None if self._candle is None else bool(self._candle is not False and super().load())

    def _load(self) -> bool:
        assert isinstance(self._candle, Candles)
        self._open_time = int(self._candle.time[0])
        return self._show(self._candle)


def _lines(candles: Candles) -> dict[str, Floats]:
    return candles.columns | {
        "datetime": candles.time / DAY + EPOCH_DAY,
        "openinterest": np.zeros(len(candles)),
    }

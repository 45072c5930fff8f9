"""Any backtrader feed, read as candles."""

import re
from typing import Any, Literal

import backtrader as bt
import numpy as np

from whybt.arrays import Floats, Ints
from whybt.brokers.feed import EPOCH_DAY
from whybt.errors import InputError
from whybt.market import demo
from whybt.market.candles import FIELDS, Candles
from whybt.market.files.symbols import symbol_in
from whybt.market.settings import PAIR
from whybt.market.times import DAY, HOUR, MINUTE, SECOND, readable, timeframe_name

Stamps = Literal["open", "close"]

# A feed's own timeframe is rarely set, so it is read off this many bars. They are past in every mode.
BARS_FOR_TIMEFRAME = 8
_LINES = ("datetime", *FIELDS)


class Bars:
    """The bars that a feed has shown so far."""

    def __init__(self, feed: Any, timeframe: int | None = None, stamps: Stamps | None = None) -> None:
        if feed.replaying:
            raise InputError(
                "A replayed feed shows bars that have not closed. Use resampledata, or the bars as they are."
            )
        self.feed, self._timeframe = feed, timeframe
        # backtrader's resampler stamps a bar with its end.
        self._at_close = stamps == "close" if stamps else bool(feed.resampling)
        self._lines, self._rows = [getattr(feed.lines, name) for name in _LINES], list[tuple[float, ...]]()

    def __len__(self) -> int:
        return len(self._rows)

    def fresh(self) -> Bars:
        """Another reader of the same feed."""
        return Bars(self.feed, self._timeframe, "close" if self._at_close else "open")

    def follow(self) -> bool:
        """Take the feed's bar if it is new. Beside a faster feed, the same one is shown many times."""
        is_new = len(self.feed) > len(self._rows)
        if is_new:
            self._rows.append(tuple(line[0] for line in self._lines))
        return is_new

    def take_preloaded(self) -> None:
        self._rows = list(zip(*(line.array[: self.feed.buflen()] for line in self._lines), strict=True))

    @property
    def timeframe(self) -> int:
        if not self._timeframe:
            steps = np.diff(_milliseconds(np.array([row[0] for row in self._rows[:BARS_FOR_TIMEFRAME]])))
            if not len(steps) or (shortest := int(steps.min())) <= 0:
                raise InputError(
                    "The feed needs two bars or more, oldest first, each with its own time. "
                    "A CSV feed of bars shorter than a day "
                    "needs timeframe=bt.TimeFrame.Minutes."
                )
            # Daylight saving makes some days an hour short.
            self._timeframe = shortest if shortest < DAY - HOUR else round(shortest / DAY) * DAY
        return self._timeframe

    def open_times(self, stamps: Floats) -> Ints:
        if self._at_close:
            return _milliseconds(stamps) - self.timeframe
        # CSV feeds stamp a day's bar with the end of its session, and others may with the end of its day.
        at_days_end = isinstance(origin(self.feed), bt.CSVDataBase) | (stamps % 1 > 1 - MINUTE / DAY)
        return _milliseconds(
            np.where(at_days_end, np.floor(stamps), stamps) if self.timeframe >= DAY else stamps
        )

    def candles(self, last: int | None = None) -> Candles:
        """All of them, or only the `last` few."""
        stamps, *columns = np.array(self._rows[-last:] if last else self._rows).T.copy()
        columns[-1] = np.nan_to_num(columns[-1])
        candles = Candles(self.timeframe, self.open_times(stamps), *columns)
        if len(bad := np.flatnonzero(~(np.array(columns[:-1]) > 0).all(axis=0))):
            raise InputError(f"The feed's bar of {readable(candles.time[bad[0]])} lacks a positive price.")
        slack = HOUR * (self.timeframe >= DAY)
        if len(early := np.flatnonzero(np.diff(candles.time) < self.timeframe - slack)):
            raise InputError(
                f"The feed's bar of {readable(candles.time[early[0] + 1])} comes less than "
                f"{timeframe_name(self.timeframe)} after the one before. Set data.timeframe to the feed's."
            )
        return candles


def check_resampling(feed: Any) -> None:
    """Within a day, backtrader's resampler puts a bar on the boundary into the span that ends there."""
    resamplers = [each for each, *_ in feed._filters if isinstance(each, bt.Resampler)]
    if any(each.subdays and not each.p.boundoff for each in resamplers):
        raise InputError(
            "backtrader resamples as if each bar were named by its end. If yours are named by their open, as "
            'Binance\'s are, give resampledata boundoff=1. If not, give whybt.Signal stamps="close".'
        )


def origin(feed: Any) -> Any:
    """The feed that a resampled copy was made from."""
    return origin(feed.data) if feed._clone else feed


def is_synthetic(feed: Any) -> bool:
    return bool(getattr(origin(feed).p.dataname, "attrs", {}).get("synthetic"))


def symbol_of(feed: Any) -> str | None:
    """From the feed's name. One that holds no pair, such as AAPL, is quoted in CASH."""
    name = str(origin(feed)._name or feed._name)
    if PAIR.fullmatch(name):
        return name.upper()
    base = re.sub(r"[^\w.-]", "", name).lstrip(".-")[:30].upper()
    return symbol_in(name) or (f"{base}/CASH" if base else demo.SYMBOL if is_synthetic(feed) else None)


def _milliseconds(days: Floats) -> Ints:
    """backtrader's float days are good to some microseconds, so they are rounded to a tenth of a second."""
    return np.rint((days - EPOCH_DAY) * DAY / (SECOND // 10)).astype(np.int64) * (SECOND // 10)

"""A series of closed candles as read-only arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.market.times import Period

FIELDS = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True, eq=False)
class Candles:
    """Candles in rising order of open time. Gaps stay gaps.

    `time` holds open times and `timeframe` a candle's length, both in milliseconds.
    """

    timeframe: int
    time: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    def __post_init__(self) -> None:
        for column in (self.time, *self.columns.values()):
            column.setflags(write=False)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Candles":
        return Candles(self.timeframe, self.time[rows], *[column[rows] for column in self.columns.values()])

    @property
    def columns(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in FIELDS}

    @cached_property
    def close_time(self) -> Ints:
        """When each candle is known, and so when the decision on it is made."""
        return self.time + self.timeframe

    def decided_in(self, period: Period) -> slice:
        """The candles whose decision time lies in `period`."""
        first, stop = self.close_time.searchsorted([period.start, period.end]).tolist()
        return slice(first, stop)

    def settled_in(self, period: Period) -> slice:
        """The candles decided in `period` whose next candle has closed by the period's end."""
        first = self.decided_in(period).start
        return slice(first, max(first, self.closed_by(period.end) - 1))

    def rose(self, rows: slice) -> Bools:
        """The label of each of `rows`: whether the next close is above its own."""
        return self.close[1:][rows] > self.close[:-1][rows]

    def closed_by(self, time: int) -> int:
        """How many candles are known at `time`."""
        return int(self.close_time.searchsorted(time, side="right"))

    def gaps(self) -> list[Period]:
        """Each stretch without candles, from one candle's close to the next one's open."""
        before = np.flatnonzero(self.time[1:] > self.close_time[:-1])
        return list(map(Period, self.close_time[before].tolist(), self.time[before + 1].tolist()))

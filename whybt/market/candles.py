"""A series of closed candles as read-only arrays."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from whybt.arrays import Bools, Floats, Ints, appended
from whybt.market.outside import Outside
from whybt.market.times import Period

if TYPE_CHECKING:
    import pandas as pd

FIELDS = ("open", "high", "low", "close", "volume")
_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Candles:
    """Candles in rising order of open time. Gaps stay gaps.

    `time` holds open times and `timeframe` a candle's length, both in milliseconds. `outside` holds what
    outside tables had published by each close.
    """

    timeframe: int
    time: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    _: KW_ONLY
    outside: Outside | None = None

    def __post_init__(self) -> None:
        for column in self.arrays:
            column.setflags(write=False)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Ints) -> Candles:
        return self.with_arrays([column[rows] for column in self.arrays])

    def followed_by(self, more: Candles) -> Candles:
        return self.with_arrays([np.concatenate(pair) for pair in zip(self.arrays, more.arrays, strict=True)])

    @property
    def arrays(self) -> tuple[Any, ...]:
        """All that has a row for each candle."""
        own = self.time, self.open, self.high, self.low, self.close, self.volume
        return (*own, self.outside.values) if self.outside else own

    def with_arrays(self, arrays: list[Any]) -> Candles:
        if self.outside:
            return Candles(self.timeframe, *arrays[:-1], outside=Outside(self.outside.names, arrays[-1]))
        return Candles(self.timeframe, *arrays)

    @property
    def columns(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in FIELDS}

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Time and OHLCV of each candle, as Python numbers."""
        for first in range(0, len(self), _CHUNK):
            columns = (self.time, *self.columns.values())
            yield from zip(*(column[first : first + _CHUNK].tolist() for column in columns), strict=True)

    @property
    def last_close_time(self) -> int:
        return int(self.time[-1]) + self.timeframe

    @cached_property
    def close_time(self) -> Ints:
        """When each candle is known, and so when the decision on it is made."""
        return self.time + self.timeframe

    def decided_in(self, period: Period) -> slice:
        """The candles whose decision time lies in `period`."""
        first, stop = self.time.searchsorted(
            [period.start - self.timeframe, period.end - self.timeframe]
        ).tolist()
        return slice(first, stop)

    def settled_in(self, period: Period, horizon: int = 1) -> slice:
        """The candles decided in `period` whose next `horizon` candles have closed by the period's end."""
        first = self.decided_in(period).start
        return slice(first, max(first, self.closed_by(period.end) - horizon))

    def rose(self, rows: slice) -> Bools:
        """The label of each of `rows`: whether the next close is above its own."""
        return self.close[1:][rows] > self.close[:-1][rows]

    def closed_by(self, time: int) -> int:
        """How many candles are known at `time`."""
        return int(self.time.searchsorted(time - self.timeframe, side="right"))

    def known_at(self, time: int) -> Candles:
        return self[: self.closed_by(time)]

    def to_frame(self) -> pd.DataFrame:
        """OHLCV and any outside columns, indexed by open time."""
        import pandas as pd

        outside = {name: self.outside.column(name) for name in self.outside.features} if self.outside else {}
        return pd.DataFrame(
            self.columns | outside, index=pd.to_datetime(self.time, unit="ms", utc=True).rename("time")
        )

    def stale_tables(self) -> dict[str, int]:
        """The outside tables whose next row was overdue at the last close, and when their last one was published."""
        last = self.outside[-1:] if self.outside and len(self) else None
        return last.stale_at(self.last_close_time) if last else {}

    def gaps(self) -> list[Period]:
        """Each stretch without candles, from one candle's close to the next one's open."""
        before = np.flatnonzero(self.time[1:] > self.close_time[:-1])
        return list(
            map(Period, self.close_time[before].tolist(), self.time[before + 1].tolist(), strict=True)
        )


class GrowingCandles:
    """A series that takes more candles without copying itself each time."""

    def __init__(self, start: Candles) -> None:
        self.candles = start
        self._buffers: list[Any] = list(start.arrays)

    def extend(self, more: Candles) -> None:
        size, total = len(self.candles), len(self.candles) + len(more)
        if not more:
            return
        self._buffers = [
            appended(each, size, new) for each, new in zip(self._buffers, more.arrays, strict=True)
        ]
        self.candles = more.with_arrays([buffer[:total] for buffer in self._buffers])

"""Values from outside tables, as they were known at each candle's close."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.market.times import readable

ONCHAIN = "onchain"
CHANGE = "_pct"
# Each table has these two columns of times beside its values, which are named TABLE.column.
PUBLISHED, STALE_FROM = ":published", ":stale_from"


@dataclass(frozen=True, eq=False)
class Outside:
    """A row for each candle. A value that was missing, or not yet published, is NaN."""

    names: tuple[str, ...]
    values: Floats

    def __getitem__(self, rows: slice | Ints) -> Outside:
        return Outside(self.names, self.values[rows])

    def column(self, name: str) -> Floats:
        """A column that the tables lack is missing throughout."""
        place = _places(self.names).get(name)
        return np.full(len(self.values), np.nan) if place is None else self.values[:, place]

    @property
    def features(self) -> list[str]:
        return [name for name in self.names if "." in name]

    @property
    def tables(self) -> list[str]:
        return [
            name.removesuffix(PUBLISHED)
            for name in self.names
            if "." not in name and name.endswith(PUBLISHED)
        ]

    def stale(self, table: str, close_time: Ints) -> Bools:
        """At which closes a newer row of `table` was overdue."""
        return close_time >= self.column(table + STALE_FROM)

    def stale_at(self, time: int) -> dict[str, int]:
        """The tables of the last row that are stale at `time`, and when their rows were published."""
        stale = (table for table in self.tables if time >= self.column(table + STALE_FROM)[-1])
        return {table: int(self.column(table + PUBLISHED)[-1]) for table in stale}

    def changes(self, before: Outside | None = None) -> Ints:
        """The rows that differ from the row above them. Above the first is the last of `before`."""
        values = self.values if before is None else np.concatenate([before.values[-1:], self.values])
        same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
        return np.flatnonzero(np.append(np.ones(len(self.values) - len(same), bool), ~same))


def stale_sentences(stale: dict[str, int]) -> list[str]:
    return [
        f"The table {name} is stale: its newest row was published at {readable(time)}."
        for name, time in stale.items()
    ]


@cache
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}

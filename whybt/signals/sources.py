"""What computes features: in bulk for a table, and for candles that could follow a history."""

from collections.abc import Callable, Sequence
from typing import Protocol

from whybt.arrays import Floats
from whybt.market.candles import FIELDS, Candles

# Takes a history that covers the warm-up, and candles that could each be the next one. Gives a column for
# each output, with the value that each of those candles would have.
Peek = Callable[[Candles, Candles], Sequence[Floats]]


class Source(Protocol):
    @property
    def outputs(self) -> tuple[str | None, ...]:
        """The feature in each column, or None for a column that is no feature."""

    def columns(self, candles: Candles) -> Sequence[Floats]:
        """A value for each candle, NaN during warm-up. None uses a later candle."""

    def warm_up(self, columns: Sequence[Floats]) -> int:
        """How many candles come before the first that has its values."""

    def peeker(self) -> Peek:
        """It may keep state between calls, whose histories are all beginnings of one series."""


class Prices:
    """The candle's own fields."""

    outputs: tuple[str | None, ...] = tuple(map(str.capitalize, FIELDS))

    def columns(self, candles: Candles) -> Sequence[Floats]:
        return [getattr(candles, name) for name in FIELDS]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return 0

    def peeker(self) -> Peek:
        return lambda history, alternatives: self.columns(alternatives)

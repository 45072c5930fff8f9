"""What computes features: in bulk for a table, and for candles that could follow a history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from whybt.arrays import Floats
from whybt.market.candles import FIELDS, Candles

# Takes a history that covers the warm-up, and candles that could each be the next one. Gives a column for
# each output, with the value that each of those candles would have.
Peek = Callable[[Candles, Candles], Sequence[Floats]]
# Takes a field's name and a number of candles. Gives that field so many candles before each candle in question.
Past = Callable[[str, int], Any]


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


@dataclass(frozen=True)
class OutsideColumn:
    """A column of an outside table. Candles without it have it missing."""

    outputs: tuple[str]

    def columns(self, candles: Candles) -> Sequence[Floats]:
        return [candles.outside.column(*self.outputs) if candles.outside else np.full(len(candles), np.nan)]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return 0

    def peeker(self) -> Peek:
        return lambda history, alternatives: self.columns(alternatives)


@dataclass(frozen=True)
class Trailing:
    """A formula over a candle and the `window` - 1 before it.

    It works element by element, on whole columns in bulk and on single numbers for a history. So the two agree
    to the bit.
    """

    outputs: tuple[str]
    window: int
    formula: Callable[[Past], Any]

    def columns(self, candles: Candles) -> Sequence[Floats]:
        padded = cache(lambda field: np.append(np.full(self.window, np.nan), getattr(candles, field)))
        return [self.formula(lambda field, lag: padded(field)[self.window - lag :][: len(candles)])]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return self.window - 1

    def peeker(self) -> Peek:
        return self._peek

    def _peek(self, history: Candles, alternatives: Candles) -> Sequence[Floats]:
        return [
            self.formula(
                lambda field, lag: getattr(history, field)[-lag] if lag else getattr(alternatives, field)
            )
        ]


@dataclass(frozen=True)
class Derived:
    """A formula over other sources' first outputs, each taken on the same candle (0) or on the one before (1)."""

    outputs: tuple[str]
    parts: Sequence[tuple[Source, int]]
    formula: Callable[..., Floats]

    def columns(self, candles: Candles) -> Sequence[Floats]:
        shifted = (
            np.append([np.nan] * lag, part.columns(candles)[0])[: len(candles)] for part, lag in self.parts
        )
        return [self.formula(*shifted)]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return max(part.warm_up(columns) + lag for part, lag in self.parts)

    def peeker(self) -> Peek:
        peeks = [(part.peeker(), lag) for part, lag in self.parts]

        def peek(history: Candles, alternatives: Candles) -> Sequence[Floats]:
            parts = (
                each(history[:-1], history[-1:]) if lag else each(history, alternatives)
                for each, lag in peeks
            )
            return [self.formula(*(columns[0] for columns in parts))]

        return peek

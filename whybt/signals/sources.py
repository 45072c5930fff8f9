"""What computes features: in bulk for a table, and for candles that could follow a history."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from whybt.arrays import Floats
from whybt.market.candles import FIELDS, Candles

# The candle's fields, as features.
SERIES = tuple(map(str.capitalize, FIELDS))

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


class _Given(ABC):
    """Values that come with each candle, and need no history."""

    @abstractmethod
    def columns(self, candles: Candles) -> Sequence[Floats]: ...

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return 0

    def peeker(self) -> Peek:
        return lambda history, alternatives: self.columns(alternatives)


class Prices(_Given):
    """The candle's own fields."""

    outputs = SERIES

    def columns(self, candles: Candles) -> Sequence[Floats]:
        return [getattr(candles, name) for name in FIELDS]


@dataclass(frozen=True)
class OutsideColumn(_Given):
    """A column of an outside table. Candles without it have it missing."""

    outputs: tuple[str]

    def columns(self, candles: Candles) -> Sequence[Floats]:
        return [candles.outside.column(*self.outputs) if candles.outside else np.full(len(candles), np.nan)]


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


class Part(NamedTuple):
    """One output of a source, on the same candle (`lag` 0) or on the one before (1)."""

    source: Source
    output: int = 0
    lag: int = 0


@dataclass(frozen=True)
class Derived:
    """A formula over other sources' outputs."""

    outputs: tuple[str]
    parts: Sequence[Part]
    formula: Callable[..., Floats]

    def columns(self, candles: Candles) -> Sequence[Floats]:
        shifted = (
            np.append([np.nan] * lag, source.columns(candles)[output])[: len(candles)]
            for source, output, lag in self.parts
        )
        return [self.formula(*shifted)]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return max(part.source.warm_up(columns) + part.lag for part in self.parts)

    def peeker(self) -> Peek:
        peeks = [(source.peeker(), output, lag) for source, output, lag in self.parts]

        def peek(history: Candles, alternatives: Candles) -> Sequence[Floats]:
            parts = (
                (each(history[:-1], history[-1:]) if lag else each(history, alternatives))[output]
                for each, output, lag in peeks
            )
            return [self.formula(*parts)]

        return peek

"""TA-Lib's indicators as sources of features. TA-Lib loads pandas, so it is imported only to compute."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.market.candles import Candles
from whybt.signals.sources import Peek


@dataclass(frozen=True)
class Indicator:
    """One TA-Lib call. `outputs` follows TA-Lib's order."""

    function: str
    inputs: tuple[str, ...]
    outputs: tuple[str | None, ...]
    parameters: Mapping[str, float] = field(default_factory=dict)

    def columns(self, candles: Candles) -> Sequence[Floats]:
        import talib

        outputs = getattr(talib, self.function)(*self.read(candles), **self.parameters)
        return outputs if len(self.outputs) > 1 else [outputs]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        from talib import abstract

        return int(abstract.Function(self.function, **self.parameters).lookback)  # type: ignore[attr-defined]

    def peeker(self) -> Peek:
        return _Handle(self).peek

    def read(self, candles: Candles) -> list[Floats]:
        return [getattr(candles, name) for name in self.inputs]


class _Handle:
    """TA-Lib's streaming state, which follows the history that it is shown."""

    def __init__(self, indicator: Indicator) -> None:
        self._indicator, self._seen = indicator, 0
        self._state: Any = None

    def peek(self, history: Candles, alternatives: Candles) -> Sequence[Floats]:
        indicator, known = self._indicator, len(history)
        if self._state is None or known < self._seen:
            import talib

            start = getattr(talib.stream, indicator.function)
            self._state = start(*indicator.read(history), **indicator.parameters)
        elif known > self._seen:
            newer = (column[self._seen :].tolist() for column in indicator.read(history))
            deque(map(self._state.update, *newer, strict=True), maxlen=0)
        self._seen, count, width = known, len(alternatives), len(indicator.outputs)
        results = map(
            self._state.peek, *[column.tolist() for column in indicator.read(alternatives)], strict=True
        )
        if width == 1:
            return [np.fromiter(results, float, count)]
        return list(np.fromiter(chain.from_iterable(results), float, count * width).reshape(count, width).T)

"""TA-Lib's indicators as sources of features."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import talib
from talib import abstract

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
        outputs = getattr(talib, self.function)(*self.read(candles), **self.parameters)
        return outputs if len(self.outputs) > 1 else [outputs]

    def warm_up(self, columns: Sequence[Floats]) -> int:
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
            start = getattr(talib.stream, indicator.function)
            self._state = start(*indicator.read(history), **indicator.parameters)
        elif known > self._seen:
            newer = (column[self._seen :].tolist() for column in indicator.read(history))
            deque(map(self._state.update, *newer), maxlen=0)
        self._seen, count, width = known, len(alternatives), len(indicator.outputs)
        results = map(self._state.peek, *[column.tolist() for column in indicator.read(alternatives)])
        if width == 1:
            return [np.fromiter(results, float, count)]
        return list(np.fromiter(chain.from_iterable(results), float, count * width).reshape(count, width).T)


_CLOSE = ("close",)
INDICATORS = (
    *(Indicator("EMA", _CLOSE, (f"EMA_{n}",), {"timeperiod": n}) for n in (12, 26, 50, 200)),
    Indicator(
        "MACD",
        _CLOSE,
        ("MACD", "MACD_Signal", "MACD_diff"),
        {"fastperiod": 12, "slowperiod": 26, "signalperiod": 9},
    ),
    *(Indicator("RSI", _CLOSE, (f"RSI_{n}",), {"timeperiod": n}) for n in (7, 14)),
    Indicator(
        "STOCHRSI", _CLOSE, ("Stoch_RSI", None), {"timeperiod": 14, "fastk_period": 14, "fastd_period": 3}
    ),
    Indicator(
        "BBANDS",
        _CLOSE,
        ("Bollinger_u", "Bollinger_m", "Bollinger_l"),
        {"timeperiod": 20, "nbdevup": 2.0, "nbdevdn": 2.0},
    ),
    Indicator("ATR", ("high", "low", "close"), ("ATR",), {"timeperiod": 14}),
    Indicator("OBV", ("close", "volume"), ("OBV",)),
)

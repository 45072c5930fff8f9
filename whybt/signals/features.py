"""Each feature's formula, stated once and computed by TA-Lib in bulk or candle by candle."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import talib
from talib import abstract

from whybt.arrays import Floats
from whybt.market.candles import FIELDS, Candles
from whybt.signals.catalogue import FEATURES, known_feature


@dataclass(frozen=True)
class Indicator:
    """One TA-Lib call. `outputs` follows TA-Lib's order, with None for an output that is not a feature."""

    function: str
    inputs: tuple[str, ...]
    outputs: tuple[str | None, ...]
    parameters: Mapping[str, float] = field(default_factory=dict)


_CLOSE = ("close",)
_INDICATORS = (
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


class FeatureSet:
    """Chosen features, in the order of the columns that every method returns."""

    def __init__(self, names: Iterable[str] = FEATURES) -> None:
        self.names = tuple(map(known_feature, names))
        self.indicators = [each for each in _INDICATORS if set(each.outputs) & set(self.names)]
        computed = [*map(str.capitalize, FIELDS), *chain(*(each.outputs for each in self.indicators))]
        self._positions = [computed.index(name) for name in self.names]

    @property
    def warm_up(self) -> int:
        """How many candles come before the first complete row."""
        describe = abstract.Function  # type: ignore[attr-defined]
        lookbacks = [describe(each.function, **each.parameters).lookback for each in self.indicators]
        return int(max(lookbacks, default=0))

    def table(self, candles: Candles) -> Floats:
        """One read-only row for each candle, NaN during warm-up. A row uses no later candle."""
        computed = list(candles.columns.values())
        for each in self.indicators:
            outputs = getattr(talib, each.function)(*_inputs(each, candles), **each.parameters)
            computed.extend(outputs if len(each.outputs) > 1 else [outputs])
        table = self._select(computed)
        table.flags.writeable = False
        return table

    def _select(self, computed: Sequence[Floats]) -> Floats:
        rows = np.empty((len(computed[0]), len(self.names)))
        for column, position in enumerate(self._positions):
            rows[:, column] = computed[position]
        return rows


class FeatureStream:
    """Features that follow the market a candle at a time, equal to `FeatureSet.table` bit for bit.

    `history` must be longer than the features' warm-up.
    """

    def __init__(self, features: FeatureSet, history: Candles) -> None:
        self._features = features
        self._handles: list[tuple[Indicator, Any]] = [
            (each, getattr(talib.stream, each.function)(*_inputs(each, history), **each.parameters))
            for each in features.indicators
        ]

    def update(self, candles: Candles) -> Floats:
        """Take in the candles that closed next, and return their rows."""
        return self._rows("update", candles.columns)

    def skip(self, candles: Candles) -> None:
        """`update` without the cost of collecting rows."""
        columns = {name: column.tolist() for name, column in candles.columns.items()}
        for each, handle in self._handles:
            deque(map(handle.update, *(columns[name] for name in each.inputs)), maxlen=0)

    def peek(self, alternatives: Mapping[str, Floats]) -> Floats:
        """The row of each alternative for the next candle, given as OHLCV columns. Changes nothing."""
        return self._rows("peek", alternatives)

    def _rows(self, method: str, columns: Mapping[str, Floats]) -> Floats:
        computed = [columns[name] for name in FIELDS]
        count = len(computed[0])
        values = {name: columns[name].tolist() for name in FIELDS}
        for each, handle in self._handles:
            results = map(getattr(handle, method), *[values[name] for name in each.inputs])
            width = len(each.outputs)
            if width == 1:
                computed.append(np.fromiter(results, float, count))
            else:
                flat = np.fromiter(chain.from_iterable(results), float, count * width)
                computed.extend(flat.reshape(count, width).T)
        return self._features._select(computed)


def _inputs(indicator: Indicator, candles: Candles) -> list[Floats]:
    return [getattr(candles, name) for name in indicator.inputs]

"""The features, each defined once and computed by TA-Lib in bulk or candle by candle."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np
import talib

from whybt.arrays import Floats
from whybt.errors import InputError, suggest
from whybt.market.candles import FIELDS, Candles


@dataclass(frozen=True)
class Feature:
    """`unit` is "quote" or "base" for an amount of that asset, and "index" for a 0 to 100 scale."""

    name: str
    group: str
    unit: Literal["quote", "base", "index"]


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

# Price levels are nearly collinear, so their attributions are large and cancel. One group holds them all.
_LEVELS = "Price levels"
FEATURES = {
    feature.name: feature
    for feature in (
        *(Feature(name, _LEVELS, "quote") for name in ("Open", "High", "Low", "Close")),
        Feature("Volume", "Volume", "base"),
        *(Feature(name, _LEVELS, "quote") for name in ("EMA_12", "EMA_26", "EMA_50", "EMA_200")),
        *(Feature(name, "Trend", "quote") for name in ("MACD", "MACD_Signal", "MACD_diff")),
        *(Feature(name, "Oscillators", "index") for name in ("RSI_7", "RSI_14", "Stoch_RSI")),
        *(Feature(name, _LEVELS, "quote") for name in ("Bollinger_u", "Bollinger_l", "Bollinger_m")),
        Feature("ATR", "Volatility", "quote"),
        Feature("OBV", "Volume", "base"),
    )
}


def known_feature(name: str) -> str:
    if name not in FEATURES:
        raise InputError(f"{name!r} is not a feature. {suggest(name, FEATURES)}")
    return name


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
        from talib import abstract

        return max(
            (int(abstract.Function(each.function, **each.parameters).lookback) for each in self.indicators),
            default=0,
        )

    def table(self, candles: Candles) -> Floats:
        """One read-only row for each candle, NaN during warm-up. A row uses no later candle."""
        computed = [getattr(candles, name) for name in FIELDS]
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
        return self._rows("update", {name: getattr(candles, name) for name in FIELDS})

    def skip(self, candles: Candles) -> None:
        """`update` without the cost of collecting rows."""
        columns = {name: getattr(candles, name).tolist() for name in FIELDS}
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

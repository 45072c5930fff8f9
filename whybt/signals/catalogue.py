"""The features' names, groups and units."""

from typing import Literal, NamedTuple


class Feature(NamedTuple):
    """`unit` is "quote" or "base" for an amount of that asset, and "index" for a plain number.

    A `cumulative` feature depends on where the history starts, however long ago that was. Only a feature
    that is not `complete` can be missing after its warm-up.
    """

    name: str
    group: str
    unit: Literal["quote", "base", "index"]
    description: str = ""
    cumulative: bool = False
    complete: bool = True
    own: bool = False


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
        Feature("OBV", "Volume", "base", cumulative=True),
    )
}


OPEN_FILTER_FEATURES = tuple(FEATURES)

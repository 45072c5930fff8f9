"""The features' names, groups and units."""

from dataclasses import dataclass
from typing import Literal

from whybt.errors import InputError, suggest


@dataclass(frozen=True)
class Feature:
    """`unit` is "quote" or "base" for an amount of that asset, and "index" for a 0 to 100 scale."""

    name: str
    group: str
    unit: Literal["quote", "base", "index"]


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

"""Technical analysis: TA-Lib's indicators, ratios of them and their changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from whybt.arrays import change
from whybt.signals.catalogue.feature import Feature, described
from whybt.signals.indicators import Indicator
from whybt.signals.sources import Derived, Part, Source

TREND, MOMENTUM = "Trend indicators", "Momentum indicators"
VOLATILITY, VOLUME = "Volatility indicators", "Volume indicators"

_C, _HL, _HLC = ("close",), ("high", "low"), ("high", "low", "close")
_V, _CV, _HLCV = ("volume",), ("close", "volume"), (*_HLC, "volume")
_PPO: dict[str, float] = {"fastperiod": 12, "slowperiod": 26, "matype": 1}
_BANDS = {"timeperiod": 20, "nbdevup": 2.0, "nbdevdn": 2.0}

Entry = tuple[Feature, Source]


def open_filter_indicators() -> Iterator[Entry]:
    for count in (12, 26, 50, 200):
        about = f"Exponential moving average of {count} closes"
        feature = described(f"EMA_{count}", TREND, about, "quote", level=True)
        yield from _call("EMA", _C, [feature], timeperiod=count)
    lines = {
        "MACD": "The 12-candle exponential average less the 26-candle one",
        "MACD_Signal": "The 9-candle exponential average of MACD",
        "MACD_diff": "MACD less its signal line",
    }
    macd = [described(name, TREND, about, "quote") for name, about in lines.items()]
    yield from _call("MACD", _C, macd, fastperiod=12, slowperiod=26, signalperiod=9)
    for count in (7, 14):
        about = f"Relative strength index: the share of rises in the moves of {count} candles, 0 to 100"
        yield from _call("RSI", _C, [described(f"RSI_{count}", MOMENTUM, about)], timeperiod=count)
    fast_k = described("Stoch_RSI", MOMENTUM, "Where RSI_14 lies in its range of 14 candles, 0 to 100")
    yield from _call("STOCHRSI", _C, [fast_k, None], timeperiod=14, fastk_period=14, fastd_period=3)
    bands = [
        described(f"Bollinger_{letter}", VOLATILITY, f"The mean of 20 closes{offset}", "quote", level=True)
        for letter, offset in (("u", " plus two deviations"), ("m", ""), ("l", " less two deviations"))
    ]
    upper, middle, lower = _call("BBANDS", _C, bands, **_BANDS)
    yield from (upper, lower, middle)
    atr = described("ATR", VOLATILITY, "Average true range of 14 candles", "quote")
    yield from _call("ATR", _HLC, [atr], timeperiod=14)
    about = "On-balance volume: the running total of volume, signed by the close's move"
    yield from _call("OBV", _CV, [described("OBV", VOLUME, about, "base", cumulative=True)])


def technical_features() -> Iterator[Entry]:
    for function, kind in (("SMA", "simple"), ("EMA", "exponential")):
        for short, long in ((5, 20), (8, 15), (20, 50)):
            name = f"r{function.lower()}_{short}_{long}"
            about = f"The {kind} average of {short} closes over that of {long}"
            averages = [Part(Indicator(function, _C, (None,), {"timeperiod": n})) for n in (short, long)]
            ratio = described(name, TREND, about), Derived((name,), averages, np.divide)
            yield from (ratio, _its_change(ratio))

    for subcategory, indicators in _PLAIN.items():
        for name, function, inputs, parameters, about in indicators:
            yield from _call(function, inputs, [described(name, subcategory, about)], **parameters)
    lines = {"stoch_k": "Where the close lies in the range of 14 candles, smoothed, 0 to 100"}
    lines["stoch_d"] = "The 3-candle mean of stoch_k"
    stochastic = [described(name, MOMENTUM, about) for name, about in lines.items()]
    yield from _call("STOCH", _HLC, stochastic, fastk_period=14, slowk_period=3, slowd_period=3)

    about = "Accumulation and distribution: the running total of volume, weighted by the close's place in its candle"
    [adi] = _call("AD", _HLCV, [described("adi", VOLUME, about, "base", cumulative=True)])
    about = "Force index: the 13-candle exponential average of the close's move times the volume"
    [force] = _call("EFI", _CV, [described("fi_13", VOLUME, about, "quote")], timeperiod=13)
    about = "Chaikin oscillator: the 3-candle exponential average of adi less the 10-candle one"
    yield from _call("ADOSC", _HLCV, [described("adosc", VOLUME, about, "base")], fastperiod=3, slowperiod=10)
    yield from (adi, _its_change(adi), force, _its_change(force))


def _over(count: int) -> dict[str, float]:
    return {"timeperiod": count}


_PLAIN: dict[str, list[tuple[str, str, tuple[str, ...], dict[str, float], str]]] = {
    TREND: [
        ("ppo_12_26", "PPO", _C, _PPO, "MACD as a percentage of the slower average"),
        ("adx_14", "ADX", _HLC, _over(14), "Average directional index: the trend's strength, 0 to 100"),
        ("plus_di_14", "PLUS_DI", _HLC, _over(14), "Upward movement as a percentage of the true range"),
        ("minus_di_14", "MINUS_DI", _HLC, _over(14), "Downward movement as a percentage of the true range"),
        ("aroon_14", "AROONOSC", _HL, _over(14), "How much newer the highest high is than the lowest low"),
        ("trix_15", "TRIX", _C, _over(15), "Percentage change of a thrice smoothed close"),
    ],
    MOMENTUM: [
        ("cmo_14", "CMO", _C, _over(14), "Chande's momentum: rises less falls, over all moves"),
        ("roc_10", "ROC", _C, _over(10), "Percentage change of the close over 10 candles"),
        ("cci_20", "CCI", _HLC, _over(20), "Commodity channel index: the price's distance from its mean"),
        ("willr_14", "WILLR", _HLC, _over(14), "Williams %R: how far the close is below the range's top"),
        ("tsi", "TSI", _C, {}, "True strength index: smoothed moves over their smoothed sizes"),
        ("ultosc", "ULTOSC", _HLC, {}, "Ultimate oscillator: buying pressure over 7, 14 and 28 candles"),
    ],
    VOLATILITY: [
        ("natr_14", "NATR", _HLC, _over(14), "ATR as a percentage of the close"),
        ("bollinger_width", "BBW", _C, _BANDS, "The width of the Bollinger bands, relative to their middle"),
        ("bollinger_b", "PERCENTB", _C, _BANDS, "Where the close lies between the Bollinger bands"),
        ("mass_index", "MASSI", _HL, {}, "Mass index: how much the candles' range has widened"),
    ],
    VOLUME: [
        ("mfi_14", "MFI", _HLCV, _over(14), "Money flow index: RSI weighted by volume, 0 to 100"),
        ("cmf_20", "CMF", _HLCV, _over(20), "Chaikin money flow: the change of adi as a share of volume"),
        ("pvo_12_26", "PVO", _V, _PPO, "The fast average of volume above the slow one, in percent"),
    ],
}  # fmt: skip


def _call(
    function: str, inputs: tuple[str, ...], features: Sequence[Feature | None], **parameters: float
) -> list[Entry]:
    """`features` follow TA-Lib's order of outputs."""
    source = Indicator(function, inputs, tuple(each and each.name for each in features), parameters)
    return [(each, source) for each in features if each]


def _its_change(entry: Entry) -> Entry:
    feature, source = entry
    name = f"{feature.name}_pct"
    about = f"Change of {feature.name} from the candle before, as a fraction of its size"
    moved = feature._replace(name=name, description=about, unit="index", complete=False)
    return moved, Derived((name,), [Part(source), Part(source, lag=1)], change)

"""Market data: formulas over the last few candles."""

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from whybt.arrays import Floats, change
from whybt.market.candles import FIELDS
from whybt.signals.catalogue.feature import Feature, Unit, described
from whybt.signals.sources import Past, Source, Trailing

STL_PERIOD, STL_WINDOW = 7, 56
_SPLINE_WINDOW = 8
_LAGS = range(1, 11)


def stl_residuals(values: Floats) -> Floats:
    """Of a whole series, so each but the last is partly made of later values."""
    from statsmodels.tsa.seasonal import STL

    return np.asarray(STL(values, period=STL_PERIOD).fit().resid)


@cache
def _stl_weights() -> list[float]:
    """STL without robustness weights is linear in its data, so a window's last residual is one fixed filter."""
    return [float(stl_residuals(pulse)[-1]) for pulse in np.eye(STL_WINDOW)]


@cache
def _spline_weights(order: int) -> list[float]:
    from scipy.interpolate import CubicSpline

    return list(
        CubicSpline(range(_SPLINE_WINDOW), np.eye(_SPLINE_WINDOW))(_SPLINE_WINDOW - 1, order).tolist()
    )


def _oldest_first(past: Past, field: str, count: int) -> list[Any]:
    return [past(field, lag) for lag in reversed(range(count))]


def _total(terms: list[Any]) -> Any:
    return reduce(np.add, terms)


def _value(field: str, lag: int, past: Past) -> Any:
    return past(field, lag)


def _change(field: str, lag: int, past: Past) -> Any:
    return change(past(field, lag), past(field, lag + 1))


def _filtered(field: str, weights: Callable[[], list[float]], past: Past) -> Any:
    values = _oldest_first(past, field, len(weights()))
    return _total([weight * value for weight, value in zip(weights(), values, strict=True)])


def _volatility(count: int, past: Past) -> Any:
    values = _oldest_first(past, "close", count + 1)
    returns = [after / before - 1 for before, after in pairwise(values)]
    mean, mean_square = _total(returns) / count, _total([each * each for each in returns]) / count
    return np.sqrt(np.maximum(mean_square - mean * mean, 0))


def _distance(field: str, base: str, count: int, past: Past) -> Any:
    """Between two prices of the one candle that the last `count` make together."""

    def joined(name: str) -> Any:
        if name in ("high", "low"):
            return reduce(np.maximum if name == "high" else np.minimum, _oldest_first(past, name, count))
        return past(name, count - 1 if name == "open" else 0)

    return joined(field) / joined(base) - 1


def _shadow(upper: bool, past: Past) -> Any:
    open_, close = past("open", 0), past("close", 0)
    length = (
        past("high", 0) - np.maximum(open_, close) if upper else np.minimum(open_, close) - past("low", 0)
    )
    return length / close


def _formulas() -> Iterator[tuple[Feature, int, Callable[[Past], Any]]]:
    """Each feature, how many candles it reads, and its formula."""
    for field in FIELDS:
        is_price = field != "volume"
        now, unit = "Prices" if is_price else "Volume", _unit(field)
        # A volume of zero leaves the next one's change undefined.
        about = f"Change of the {field} from the candle before, as a fraction"
        yield described(f"{field}_pct", now, about, complete=is_price), 2, partial(_change, field, 0)
        about = f"The {field} less its trend and {STL_PERIOD}-candle cycle, by STL on the last {STL_WINDOW} candles"
        yield (
            described(f"{field}_resid", now, about, unit),
            STL_WINDOW,
            partial(_filtered, field, _stl_weights),
        )
        for order, word in ((1, "Slope"), (2, "Curvature")) if is_price else ():
            about = f"{word} at the end of a cubic spline through the last {_SPLINE_WINDOW} {field}s"
            formula = partial(_filtered, field, partial(_spline_weights, order))
            yield described(f"{field}_spl_d{order}", now, about, unit), _SPLINE_WINDOW, formula
        for lag in _LAGS:
            ago = f"{lag} candle{'s' * (lag > 1)} ago"
            level = described(f"{field}_lag{lag}", "History", f"The {field} {ago}", unit, level=is_price)
            yield (
                level._replace(group=level.group if is_price else "Volume"),
                lag + 1,
                partial(_value, field, lag),
            )
            about = f"Change of the {field} {ago}, as a fraction"
            moved = described(f"{field}_pct_lag{lag}", "History", about, complete=is_price)
            yield moved, lag + 2, partial(_change, field, lag)

    for count in (3, 7, 30):
        about = f"Standard deviation of the last {count} returns from close to close"
        feature = described(f"close_volatility_{count}", "Volatility", about)
        yield feature, count + 1, partial(_volatility, count)

    for count in (1, 3, 7, 30):
        suffix, candle = (
            (f"_d{count}", f"the last {count} candles as one") if count > 1 else ("", "the candle")
        )
        for field, base in (("close", "open"), ("high", "low"), ("high", "close"), ("low", "close")):
            name = f"{field}_{base}{'_dist' * (base != 'open')}_pct{suffix}"
            about = f"From the {base} to the {field} of {candle}, as a fraction"
            yield (
                described(name, "Candlestick analysis", about),
                count,
                partial(_distance, field, base, count),
            )
    for side in ("upper", "lower"):
        about = f"The candle's {side} shadow, as a fraction of its close"
        yield (
            described(f"{side}_shadow_pct", "Candlestick analysis", about),
            1,
            partial(_shadow, side == "upper"),
        )


def _unit(field: str) -> Unit:
    return "base" if field == "volume" else "quote"


def market_features() -> Iterator[tuple[Feature, Source]]:
    for feature, window, formula in _formulas():
        yield feature, Trailing((feature.name,), window, formula)

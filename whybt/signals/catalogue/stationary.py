"""The Open-filter features as returns and ratios, which stay in their range when the price leaves its own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from whybt.arrays import change
from whybt.signals.catalogue.feature import LEVELS, Feature, described
from whybt.signals.catalogue.technical import VOLUME, Entry, open_filter_indicators
from whybt.signals.sources import SERIES, Derived, Part, Past, Prices, Trailing

# One candle's return would repeat Open_rel, as a candle opens where the last one closed.
_RETURN_OVER = 6
_VOLUME_OVER = 20
# These are nearly collinear too, so one group holds them.
_DISTANCES = "Distance to averages"


def _against_close(field: str, past: Past) -> Any:
    return change(past(field, 0), past("close", 0))


def _return(past: Past) -> Any:
    return change(past("close", 0), past("close", _RETURN_OVER))


def _share_of_volume(part: Any, past: Past) -> Any:
    """0 where nothing was traded."""
    total = sum(past("volume", lag) for lag in range(_VOLUME_OVER))
    return part / np.where(total == 0, 1, total)


def _volume(past: Past) -> Any:
    return _VOLUME_OVER * _share_of_volume(past("volume", 0), past)


def _balance(past: Past) -> Any:
    signed = (
        np.sign(past("close", lag) - past("close", lag + 1)) * past("volume", lag)
        for lag in range(_VOLUME_OVER)
    )
    return _share_of_volume(sum(signed), past)


def _trailing(plain: str, subcategory: str, about: str, window: int, formula: Callable[[Past], Any]) -> Entry:
    return described(f"{plain}_rel", subcategory, about), Trailing((f"{plain}_rel",), window, formula)


def _entries() -> Iterator[Entry]:
    for name in SERIES[:3]:
        about = f"From the close to the candle's {name.lower()}, as a fraction"
        yield _trailing(name, "Prices", about, 1, partial(_against_close, name.lower()))
    about = f"The return of the last {_RETURN_OVER} candles"
    yield _trailing("Close", "Prices", about, _RETURN_OVER + 1, _return)
    about = f"The volume over its mean in {_VOLUME_OVER} candles"
    yield _trailing("Volume", "Volume", about, _VOLUME_OVER, _volume)
    about = f"The change of OBV in {_VOLUME_OVER} candles, over their volume"
    yield _trailing("OBV", VOLUME, about, _VOLUME_OVER + 1, _balance)
    for old, source in open_filter_indicators():
        if old.unit == "quote":
            name, is_level = f"{old.name}_rel", old.group == LEVELS
            about = (
                f"From the close to {old.name}, as a fraction" if is_level else f"{old.name} over the close"
            )
            feature = Feature(
                name, old.category, old.subcategory, _DISTANCES if is_level else old.group, "index", about
            )
            parts = [Part(source, source.outputs.index(old.name)), Part(Prices(), SERIES.index("Close"))]
            yield feature, Derived((name,), parts, change if is_level else np.divide)


RATIOS = {entry[0].name: entry for entry in _entries()}
# The oscillators need none.
COUNTERPARTS = {name.removesuffix("_rel"): name for name in RATIOS}

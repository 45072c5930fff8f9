"""Every shipped feature: its description, what computes it, and the sets that stand for many at once."""

from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import ValidationInfo

from whybt.errors import InputError
from whybt.market.candles import FIELDS
from whybt.plugins import checked_name
from whybt.signals.catalogue.feature import CATEGORIES, CATEGORY_OF, Feature, described
from whybt.signals.catalogue.market import market_features
from whybt.signals.catalogue.outside import is_outside, onchain_features, outside_feature
from whybt.signals.catalogue.stationary import COUNTERPARTS, RATIOS
from whybt.signals.catalogue.technical import open_filter_indicators, technical_features
from whybt.signals.sources import OutsideColumn, Prices, Source

__all__ = [
    "CATEGORIES",
    "CATEGORY_OF",
    "EVERYTHING",
    "FEATURES",
    "OPEN_FILTER_FEATURES",
    "SETS",
    "Feature",
    "checked_feature",
    "shipped",
]

EVERYTHING = "all"


def _fields() -> Iterator[tuple[Feature, Source]]:
    prices = Prices()
    for field in FIELDS[:4]:
        yield described(field.capitalize(), "Prices", f"The candle's {field}", "quote", level=True), prices
    yield described("Volume", "Volume", "The candle's volume, in the base asset", "base"), prices


_OPEN_FILTER = (*_fields(), *open_filter_indicators())
_COMPUTED = {entry[0].name: entry for entry in (*_OPEN_FILTER, *market_features(), *technical_features())}

OPEN_FILTER_FEATURES = tuple(feature.name for feature, _ in _OPEN_FILTER)
FEATURES = {name: entry[0] for name, entry in _COMPUTED.items()} | {
    each.name: each for each in onchain_features()
}


def _sets() -> dict[str, tuple[str, ...]]:
    sets: dict[str, list[str]] = {EVERYTHING: list(FEATURES), "open_filter": list(OPEN_FILTER_FEATURES)}
    # The ratios repeat other features on another scale, so they are in no other set.
    sets["stationary"] = [COUNTERPARTS.get(name, name) for name in OPEN_FILTER_FEATURES]
    for feature in FEATURES.values():
        for words in (feature.category, f"{feature.category} {feature.subcategory}"):
            sets.setdefault(words.lower().replace(" ", "_"), []).append(feature.name)
    return {name: tuple(members) for name, members in sets.items()}


# Such as market_data and blockchain_supply.
SETS = _sets()


def shipped(name: str) -> tuple[Feature, Source] | None:
    """A feature of the catalogue, or a column of an outside table."""
    if is_outside(name):
        return FEATURES.get(name) or outside_feature(name), OutsideColumn((name,))
    return _COMPUTED.get(name) or RATIOS.get(name)


def checked_feature(name: str, info: ValidationInfo | None = None) -> str:
    """`name`, if it is a feature, a set of them, an outside column or a plugin. Nothing is imported."""
    known = [*FEATURES, *RATIOS, *SETS]
    try:
        return name if is_outside(name) else checked_name("feature", name, known, info)
    except InputError:
        # A column is known with its table's name in front, which is easily forgotten.
        by_folded = {each.rpartition(".")[2].casefold(): each for each in reversed(known)}
        near = [by_folded[each] for each in get_close_matches(name.casefold(), by_folded, n=1)]
        raise InputError(
            f"{name!r} is not a known feature. {f'Did you mean {near[0]!r}? ' if near else ''}whybt features lists "
            "them. Name a table's column as TABLE.column, and one of your own as module:name."
        ) from None

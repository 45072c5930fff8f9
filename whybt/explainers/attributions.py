"""SHAP values of a decision, by feature, group, subcategory and category."""

from collections.abc import Mapping
from math import isnan
from typing import Any

from whybt.arrays import Floats
from whybt.explainers.moment import Moment
from whybt.market.times import iso
from whybt.signals.catalogue import Feature
from whybt.signals.catalogue.feature import SUMS


def explain_shap(moment: Moment) -> dict[str, Any]:
    def by_feature(column: Floats) -> dict[str, Any]:
        pairs = zip(moment.features, column.tolist(), strict=True)
        return {name: None if isnan(value) else value for name, value in pairs}

    attribution = moment.model.attribute(moment.input, moment.background)
    values = by_feature(attribution.values)
    stale = {table: iso(published) for table, published in moment.candles.stale_tables().items()}
    return {
        "method": attribution.method,
        "base_value": attribution.base_value,
        **{key: summed(values, moment.described, level) for level, key in SUMS.items()},
        "values": values,
        "inputs": by_feature(moment.row),
        "typical": by_feature(attribution.typical),
        **({} if attribution.errors is None else {"standard_errors": by_feature(attribution.errors)}),
        **({"stale": stale} if stale else {}),
        **attribution.extra,
    }


def summed(values: Mapping[str, float], described: Mapping[str, Feature], level: str) -> dict[str, float]:
    sums: dict[str, float] = {}
    for name, value in values.items():
        member = getattr(described[name], level)
        sums[member] = sums.get(member, 0.0) + value
    return sums

"""SHAP values of a decision, by feature and by group."""

from math import isnan
from typing import Any

from whybt.arrays import Floats
from whybt.explainers.moment import Moment


def explain_shap(moment: Moment) -> dict[str, Any]:
    def by_feature(column: Floats) -> dict[str, Any]:
        pairs = zip(moment.features, column.tolist(), strict=True)
        return {name: None if isnan(value) else value for name, value in pairs}

    attribution = moment.model.attribute(moment.input, moment.background)
    values, groups = by_feature(attribution.values), dict[str, float]()
    for name, value in values.items():
        group = moment.described[name].group
        groups[group] = groups.get(group, 0.0) + value
    return {
        "method": attribution.method,
        "base_value": attribution.base_value,
        "groups": groups,
        "values": values,
        "inputs": by_feature(moment.row),
        "typical": by_feature(attribution.typical),
        **({} if attribution.errors is None else {"standard_errors": by_feature(attribution.errors)}),
        **attribution.extra,
    }

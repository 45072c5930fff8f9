"""SHAP values of a decision, by feature and by group."""

from typing import Any

from whybt.explainers.moment import Moment
from whybt.signals.catalogue import FEATURES


def explain_shap(moment: Moment) -> dict[str, Any]:
    attribution = moment.model.attribute(moment.row)
    values, inputs, typical = (
        dict(zip(moment.features, column.tolist(), strict=True))
        for column in (attribution.values, moment.row, attribution.typical)
    )
    groups: dict[str, float] = {}
    for name, value in values.items():
        group = FEATURES[name].group
        groups[group] = groups.get(group, 0.0) + value
    return {
        "method": attribution.method,
        "base_value": attribution.base_value,
        "groups": groups,
        "values": values,
        "inputs": inputs,
        "typical": typical,
    }

"""SHAP values by feature and lag. They can cost far more than those by feature, so they come on demand."""

from typing import Any

from whybt.explainers.moment import Moment
from whybt.signals.fitted import filled


def explain_lags(moment: Moment) -> dict[str, Any]:
    """Each value of the model's window is a player. Each list starts with lag 0, the deciding candle."""
    fitted, count = moment.model, len(moment.features)
    found = fitted.model.attribute_lags(
        filled(moment.input, fitted.fill), lambda: filled(moment.background(), fitted.fill)
    )

    def by_feature(cells: Any) -> dict[str, list[float]]:
        return dict(zip(moment.features, cells.reshape(-1, count)[::-1].T.tolist(), strict=True))

    return {
        "method": found.method,
        "base_value": found.base_value,
        "values": by_feature(found.values),
        "standard_errors": None if found.errors is None else by_feature(found.errors),
    }

"""SHAP values by feature and lag. They cost far more than those by feature, so they are computed on demand."""

from typing import Any

from whybt.explainers.moment import Moment
from whybt.signals.fitted import filled
from whybt.signals.shapley import roughly_sampled


def explain_lags(moment: Moment) -> dict[str, Any]:
    """Each value of the model's window is a player. Each list starts with lag 0, the deciding candle."""
    fitted, count = moment.model, len(moment.features)
    model, one, background = (
        fitted.model,
        *(filled(each, fitted.fill) for each in (moment.input, moment.background())),
    )
    found = roughly_sampled(
        lambda cells: model.score(cells.reshape(-1, *one.shape)),
        lambda cells: model.rough_score(cells.reshape(-1, *one.shape)),
        one.ravel(),
        model.comparable(background, one).reshape(-1, one.size),
    )

    def by_feature(cells: Any) -> dict[str, list[float]]:
        return dict(zip(moment.features, cells.reshape(-1, count)[::-1].T.tolist(), strict=True))

    return {
        "method": found.method,
        "base_value": found.base_value,
        "values": by_feature(found.values),
        "standard_errors": None if found.errors is None else by_feature(found.errors),
    }

"""The CNN-LSTM paper's statistical tests and SHAP values."""

from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf, adfuller, pacf

from whybt.arrays import Floats
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.research.forecasting import claims
from whybt.research.forecasting.splits import Split
from whybt.research.forecasting.windows import Windows
from whybt.signals.baselines.estimation import log_returns
from whybt.signals.baselines.providers import GARCH_LOOKBACK
from whybt.signals.neural.fitting import Trained
from whybt.signals.neural.models import NeuralForecaster
from whybt.signals.sources import SERIES

_LAGS, _BACKGROUND = 30, 100


def unit_roots(values: Floats) -> list[dict[str, Any]]:
    """The augmented Dickey-Fuller test of each series that varies."""
    rows = []
    for name, series in zip(SERIES, values.T, strict=True):
        statistic, p_value = (
            map(float, adfuller(series, result_object=False)[:2]) if np.ptp(series) else (None, None)
        )
        claimed = dict(zip(("paper_statistic", "paper_p_value"), claims.ADF[name], strict=True))
        rows.append({"series": name, "statistic": statistic, "p_value": p_value, **claimed})
    return rows


def diebold_mariano(excess_loss: Floats) -> float:
    """The two-sided p-value of a zero mean, with Newey and West's standard error."""
    lags = {"maxlags": int(len(excess_loss) ** (1 / 3))}
    return float(OLS(excess_loss, np.ones(len(excess_loss))).fit(cov_type="HAC", cov_kwds=lags).pvalues[0])


def correlations(residuals: Floats) -> dict[str, Any]:
    """The Ljung-Box test of the squares is the McLeod-Li test for changing variance."""
    found, bound = acf(residuals, nlags=_LAGS)[1:], 1.96 / len(residuals) ** 0.5
    p_values = [
        float(acorr_ljungbox(each, [_LAGS])["lb_pvalue"].iloc[0]) for each in (residuals, residuals**2)
    ]
    return {
        "acf": found.tolist(),
        "pacf": pacf(residuals, nlags=_LAGS, method="ywm")[1:].tolist(),
        "bound": bound,
        "lags_outside": int((np.abs(found) > bound).sum()),
        "ljung_box_p": p_values[0],
        "squares_p": p_values[1],
    }


def variance_scores(split: Split) -> list[dict[str, Any]]:
    """GARCH forecasts variance, so it is also scored on the next day's squared log return."""
    closes = split.values[split.test.first[:, None] + np.arange(-GARCH_LOOKBACK, 0), CLOSE]
    realised = np.log(split.actual / closes[:, -1]) ** 2
    forecasts = {
        "garch": split.garch.variance(closes),
        "last 30 days": log_returns(closes[:, -31:]).var(axis=1, ddof=1) + 1e-12,
        "training span": np.full(len(closes), split.known_returns.var()),
    }
    return [
        {
            "variance": name,
            "mse": float(((variance - realised) ** 2).mean()),
            "qlike": float((np.log(variance) + realised / variance).mean()),
        }
        for name, variance in forecasts.items()
    ]


def attributions(split: Split, trained: Trained, days: int) -> dict[str, Any]:
    """Exact values by series on evenly spaced test days, against training windows."""
    model, background = NeuralForecaster(trained), split.train.history[_spaced(split.train, _BACKGROUND)]
    chosen = _spaced(split.test, days)
    found = [model.attribute(one, lambda: background) for one in split.test.history[chosen]]
    values = np.array([each.values for each in found])
    shares = np.abs(values).mean(axis=0) / np.abs(values).mean(axis=0).sum()
    latest = trained.predictor.scaled(split.test.history[chosen]).mean(axis=1)
    return {
        "days": chosen.tolist(),
        "base_value": found[0].base_value,
        "values": values.tolist(),
        "inputs": latest.tolist(),
        "shares": dict(zip(SERIES, shares.tolist(), strict=True)),
    }


def _spaced(windows: Windows, count: int) -> Any:
    return np.linspace(0, len(windows.first) - 1, min(count, len(windows.first))).astype(int)

import json

import numpy as np
import pytest
from arch import arch_model
from statsmodels.tsa.arima.model import ARIMA

from tests.forecasters import CANDLES, backtest, entries, small
from whybt import InputError
from whybt.jsontext import compact_json
from whybt.signals.baselines.estimation import drift, fit_arima, fit_garch, log_returns
from whybt.signals.baselines.providers import GarchDeviation, LinearForecaster
from whybt.signals.stored import restore

RETURNS = log_returns(CANDLES.close)


@pytest.mark.parametrize(("ar", "ma"), [(1, 1), (3, 0), (0, 2), (0, 0)])
def test_arima_forecasts_as_statsmodels_does_from_the_same_window(ar, ma):
    closes, spread = CANDLES.close[500:512], RETURNS.std()
    reference = (
        ARIMA(RETURNS / spread, order=(ar, 0, ma), trend="c").fit().apply(log_returns(closes) / spread)
    )
    model = restore(json.loads(compact_json(LinearForecaster(fit_arima(RETURNS, ar, ma, 12, 4)).state())))
    expected = np.expm1(reference.forecast(4).cumsum() * spread)
    assert model.forecast(closes[None, :, None])[0] == pytest.approx(expected, abs=1e-9)


def test_garch_forecasts_as_arch_does():
    random, variance, returns = np.random.default_rng(0), 1.0, []
    for shock in random.normal(size=1500):
        returns.append(shock * variance**0.5)
        variance = 0.05 + 0.15 * returns[-1] ** 2 + 0.8 * variance
    closes = 100 * np.exp(np.cumsum([0, *returns]) / 100)
    model = restore(json.loads(compact_json(GarchDeviation(fit_garch(log_returns(closes))).state())))
    expected = arch_model(np.array(returns)).fit(disp="off").forecast().variance.iloc[-1, 0] ** 0.5 / 100
    assert model.score(closes[None, -250:, None])[0] == pytest.approx(expected, rel=1e-3)


def test_persistence_carries_the_mean_return_on():
    assert drift(3, 2).returns(np.array([[100, 130, 121.0]]))[0] == pytest.approx([0.1, 0.21])
    assert drift(1, 2).returns(np.array([[100.0]])).tolist() == [[0, 0]]


def test_closes_that_never_move_are_refused():
    with pytest.raises(InputError, match="never vary"):
        fit_garch(np.zeros(200))


def test_garch_sizes_trades(tmp_path):
    sizing = {"sizing.volatility": "garch", "sizing.target_volatility": 0.2, "walk_forward.train": "2 months"}
    buys = [each for each in entries(backtest(tmp_path, small("arima") | sizing)) if each["side"] == "buy"]
    assert len({each["volatility"] for each in buys}) > 1
    for buy in buys:
        assert buy["volatility"] == pytest.approx(RETURNS.std() * (6 * 365) ** 0.5, rel=0.8)
        assert buy["share"] == pytest.approx(0.2 / buy["volatility"])

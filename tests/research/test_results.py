import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import whybt
from tests.markets import trade_scores


def test_account_statistics_equal_a_plain_recomputation(small_run):
    account, value, trades = small_run.summary()["account"], small_run.equity().account, small_run.trades()
    returns = value.pct_change().dropna()
    years = (value.index[-1] - value.index[0]) / pd.Timedelta(days=365.25)
    yearly = np.sqrt(len(returns) / years)
    position = small_run.decisions().action.map({"buy": 1, "sell": -1, "hold": 0}).cumsum()
    assert account == pytest.approx(
        {
            "final_value": value.iloc[-1],
            "return": value.iloc[-1] / 10_000 - 1,
            "cagr": (value.iloc[-1] / 10_000) ** (1 / years) - 1,
            "sharpe": returns.mean() / returns.std() * yearly,
            "sortino": returns.mean() / np.sqrt((returns.clip(upper=0) ** 2).mean()) * yearly,
            "max_drawdown": (value / value.cummax() - 1).min(),
            "exposure": position.mean(),
            "fees": 0.001 * trades.value.sum(),
            "trades": len(trades),
            "round_trips": (trades.side == "sell").sum(),
        }
    )


def test_the_equity_curve_is_backtraders_value(small_run):
    decisions, curve = small_run.decisions(), small_run.equity().account
    candles = small_run.ledger.candles()[-len(curve) :]
    for count in (50, 333, len(curve)):
        value, _ = trade_scores(candles[:count], decisions.score, decisions.filter_open.tolist())
        assert curve.iloc[count - 1] == pytest.approx(value, rel=1e-12)


def test_classification_equals_scikit_learn(small_run):
    decisions = small_run.decisions()
    rose = np.diff(small_run.ledger.candles().close[-len(decisions) - 1 :]) > 0
    july = (decisions.decided_at.dt.month == 7).to_numpy()
    month = small_run.months().set_index("month").loc["2021-07"]
    for name in ("accuracy", "precision", "recall", "f1"):
        assert month[name] == pytest.approx(
            getattr(metrics, f"{name}_score")(rose[july], decisions.score[july] > 0)
        )


def test_the_papers_test_year_as_it_is(btc_file, tmp_path):
    trials = whybt.backtest(data=btc_file, start="2024-10", end="2025-09", out=tmp_path).summary()["trials"]
    filtered, unfiltered = trials["with_filter"], trials["without_filter"]
    assert (filtered["months"], round(filtered["mean_return"], 4)) == (8, -0.0059)
    assert filtered["mean_return_all_months"] == pytest.approx(filtered["mean_return"] * 8 / 12)
    assert (round(unfiltered["mean_return"], 4), round(unfiltered["buy_and_hold"], 4)) == (0.0095, 0.0557)
    assert unfiltered["buy_and_hold_win_rate"] == pytest.approx(8 / 12)


def test_the_buy_and_hold_provider_equals_the_benchmark(small_file, tmp_path):
    overrides = ["model.provider=buy_and_hold", "filter.edges=[]", "account.slippage=0.002"]
    run = whybt.backtest(data=small_file, overrides=overrides, start="2021-01", out=tmp_path)
    summary, candles = run.summary(), run.ledger.candles()
    assert summary["account"] == summary["buy_and_hold"]
    assert summary["account"]["return"] == pytest.approx(
        candles.close[-1] / candles.open[1] * 0.999 / 1.002 - 1
    )
    assert run.months()["return"].equals(run.months().buy_and_hold)
    assert "bought" in str(run.explain(1))

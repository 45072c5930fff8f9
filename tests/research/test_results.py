import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import whybt
from tests.markets import QUICK, as_frame, candles_at, random_candles, trade_scores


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


def printed(text, label):
    """The cells after `label` on the first line that starts with it."""
    return next(line for line in text.splitlines() if line.strip().startswith(label)).split(label)[1].split()


def test_the_summary_prints_each_figure_in_its_own_column(small_run):
    text, months, equity = str(small_run), small_run.months(), small_run.equity().iloc[-1]
    active = months[months.filter_open]
    assert 0 < len(active) < len(months)
    assert printed(text, "Account, in USDT") == ["Strategy", "Buy-and-hold"]
    assert printed(text, "Final value") == [f"{equity.account:,.2f}", f"{equity.buy_and_hold:,.2f}"]
    assert printed(text, "Monthly trials, each from a flat start") == ["With", "filter", "No", "filter"]
    assert printed(text, "Mean return in those months") == [
        f"{each['return'].mean():+.2%}" for each in (active, months)
    ]
    assert printed(text, "Win rate") == [f"{(each['return'] > 0).mean():.1%}" for each in (active, months)]
    assert printed(text, "Accuracy") == [f"{each.accuracy.mean():.3f}" for each in (active, months)]


def test_months_under_a_filter_that_changes_within_them_are_what_the_account_did(small_file, tmp_path):
    overrides = [*QUICK, "walk_forward.refit=1 week", "account.fee=0"]
    run = whybt.backtest(data=small_file, overrides=overrides, start="2021-06", out=tmp_path)
    decisions, months = run.decisions(), run.months().set_index("month")
    share = decisions.groupby(decisions.decided_at.dt.strftime("%Y-%m")).filter_open.mean()
    assert share.between(0.1, 0.9).any()
    assert months.filter_open.equals((share[months.index] > 0).rename("filter_open"))
    candles = run.ledger.candles()[-len(decisions) :]
    moves = np.append(candles.open[1:], candles.close[-1]) / candles.open
    july = (decisions.decided_at.dt.month == 7).to_numpy()
    moves[np.flatnonzero(july)[-1]] = (candles.close / candles.open)[july][-1]
    held = july & (decisions.filter_open & (decisions.score > 0)).to_numpy()
    assert months.filtered_return["2021-07"] == pytest.approx(moves[held].prod() - 1)
    assert run.summary()["trials"]["with_filter"]["mean_return"] == pytest.approx(
        months.query("filter_open").filtered_return.mean()
    )


def test_a_candle_that_straddles_a_month_end_is_in_a_trial(tmp_path):
    closes = (100 * 1.001 ** np.arange(1, 601)).tolist()
    frame = as_frame(candles_at([100, *closes[:-1]], closes)).shift(1, freq="h")
    overrides = ["model.provider=buy_and_hold", "filter.edges=[]", "account.fee=0"]
    run = whybt.backtest(data=frame, overrides=overrides, out=tmp_path)
    assert (1 + run.months().buy_and_hold).prod() - 1 == pytest.approx(
        run.summary()["buy_and_hold"]["return"]
    )


def test_the_summary_says_what_overruled_the_strategy(small_file, small_run, tmp_path):
    run = whybt.backtest(data=small_file, overrides=[*QUICK, "account.lot_step=1000"], out=tmp_path)
    assert "decisions were set by below_minimum, the first at" in str(run)
    assert run.summary()["buy_and_hold"] == small_run.summary()["buy_and_hold"]


def test_a_gap_that_leaves_nothing_to_validate_on_is_reported(tmp_path):
    market = as_frame(random_candles(0, count=1800))
    holed = pd.concat([market[:"2021-06-20"], market["2021-08-10":]])
    summary = whybt.backtest(
        data=holed, overrides=[*QUICK, "walk_forward.train=4 months"], out=tmp_path
    ).summary()
    assert summary["unvalidated_models"] == 1
    assert [month["whole_month"] for month in summary["months"][:2]] == [False, True]

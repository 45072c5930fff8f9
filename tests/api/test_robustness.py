import json
import math

import numpy as np
import pytest
from scipy import stats

import whybt
from tests.markets import QUICK, as_frame, random_candles

NO_FILTER = (*QUICK, "filter.edges=[]")
REAL = (
    "sizing.target_volatility=0.3",
    "stops.trailing_stop=0.02",
    "guards.max_daily_loss=0.02",
    "account.lot_step=1",
    "filter.edges=[+Volume]",
)


def market(seed=0, reversal=0.0, count=3300):
    return as_frame(random_candles(seed, count, gaps=5, reversal=reversal))


def study(*overrides, data=None, **options):
    data = market(reversal=0.5) if data is None else data
    return whybt.robustness(data=data, overrides=overrides, **{"refit": False} | options)


class Momentum(whybt.Provider, whybt.Model):
    features, unit = ("MACD_diff",), "margin"

    def fit(self, training):
        return self

    def score(self, inputs):
        return inputs[:, 0]


def test_the_command_finds_the_demos_edge_and_says_that_it_is_synthetic(cli, tmp_path):
    done = cli("robustness", "--demo", "--no-refit", "--out", "page.html")
    assert done.code == 0
    assert done.out.startswith("SYNTHETIC DATA")
    assert "Verdict\nAn edge. " in done.out
    assert "Not varied: alpha range, window, month boundary. --refit" in done.out
    assert len(done.out.splitlines()) < 50
    assert max(map(len, done.out.splitlines())) <= 110
    assert "SYNTHETIC DATA" in (tmp_path / "page.html").read_text()
    assert "already exists" in cli("robustness", "--demo", "--out", "page.html").err


def test_the_demo_has_no_edge_before_it_is_planted(cli):
    done = cli("robustness", "--demo", "--end", "2003-12", "--set", "filter.edges=[]", "--no-refit", "--json")
    found = json.loads(done.out)
    assert (found["verdict"], found["synthetic"], found["months"]) == ("no_edge_shown", True, 18)
    assert found["filter"] == {"skipped": "The strategy has no filter."}
    assert found["overfitting"]["among"] == "variations"


def test_an_edge_that_fees_eat_is_told_apart():
    free, dear = (study(*NO_FILTER, f"account.fee={fee}").document for fee in (0, 0.004))
    assert (free["verdict"], dear["verdict"]) == ("edge", "edge_before_costs")
    assert dear["break_even"]["profit"]["fee"] < 0.004
    assert dear["break_even"]["profit"]["slippage"] == 0


def test_sitting_out_a_crash_beats_holding_and_is_no_edge():
    falling = market(1).mul(np.exp(-0.003 * np.arange(3300)), axis=0)
    found = study(*NO_FILTER, "account.fee=0", data=falling)
    assert found.document["beats_holding"]["passed"]
    assert found.verdict == "no_edge_shown"
    assert "takes no skill in a falling market" in " ".join(str(found).split())


def test_the_verdict_is_about_the_account_that_a_backtest_trades(tmp_path):
    data = {"ABC/USDT": market(0, 0.5), "XYZ/USDT": market(1, 0.5)[30:]}
    run = whybt.backtest(data=data, overrides=(*QUICK, *REAL), out=tmp_path)
    found = study(*QUICK, *REAL, data=data).document
    assert found["account"] == run.summary()["account"]
    assert found["buy_and_hold"] == run.summary()["buy_and_hold"]
    months = run.months()
    assert found["filter"]["mean_return_open"] == pytest.approx(months[months.filter_open]["return"].mean())
    assert found["spread"]["rows"][0]["round_trips"] == found["account"]["round_trips"]
    assert run.robustness(refit=False).document == found

    daily = run.equity().account.resample("D", closed="right").last().pct_change().dropna()
    ratio, hurdle = daily.mean() / daily.std(ddof=0), found["deflated_sharpe"]["hurdle"] / math.sqrt(365.25)
    variance = 1 - stats.skew(daily) * ratio + (stats.kurtosis(daily) + 2) / 4 * ratio**2
    expected = (ratio - hurdle) * math.sqrt((len(daily) - 1) / variance)
    assert stats.norm.ppf(found["deflated_sharpe"]["value"]) == pytest.approx(expected, abs=0.01)
    assert found["intervals"]["sharpe"]["value"] == pytest.approx(ratio * math.sqrt(365.25), rel=0.002)
    value = run.equity().account.resample("D", closed="right").last()
    assert found["intervals"]["max_drawdown"]["value"] == pytest.approx((value / value.cummax()).min() - 1)
    monthly = (1 + found["account"]["cagr"]) ** (1 / 12)
    assert found["intervals"]["monthly_return"]["value"] == pytest.approx(monthly - 1)
    holding = (1 + found["buy_and_hold"]["cagr"]) ** (1 / 12)
    assert found["beats_holding"]["value"] == pytest.approx(monthly / holding - 1)


def test_more_trials_ask_for_more_evidence():
    one, many = (study(*NO_FILTER, "account.fee=0", data=market(reversal=0.3), trials=n) for n in (1, 10**6))
    assert (one.verdict, many.verdict) == ("edge", "no_edge_shown")
    assert "would pass alone" in " ".join(str(many).split())
    assert one.document["deflated_sharpe"]["value"] > many.document["deflated_sharpe"]["value"]


@pytest.mark.parametrize(
    ("overrides", "why"),
    [
        ((*NO_FILTER, "data.end=2021-10"), "needs 12 months of trading, and this has 5"),
        ((*NO_FILTER, "data.end=2021-06-01T08:00"), "needs 12 months of trading, and this has 0"),
        ((*QUICK, "filter.edge_threshold=1000"), "needs 30 round trips, and this has 0"),
        ((*NO_FILTER, "guards.max_drawdown=0.005"), "needs 30 round trips"),
        (("model.provider=buy_and_hold", "filter.edges=[]"), "never sold"),
    ],
)
def test_too_little_trading_gives_no_verdict(overrides, why, tmp_path):
    found = study(*overrides)
    assert found.verdict == "cannot_tell"
    assert why in " ".join(str(found).split())
    json.dumps(found.document, allow_nan=False)
    assert found.report(tmp_path / "page.html").exists()


def test_prices_that_never_move_give_no_undefined_figure():
    pegged = market().assign(open=1.0, high=1.0, low=1.0, close=1.0)
    found = study("model.provider=buy_and_hold", "filter.edges=[]", "account.fee=0", data=pegged).document
    assert found["deflated_sharpe"] == {"skipped": "The account's value never changed."}
    json.dumps(found, allow_nan=False)


@pytest.mark.parametrize("limit", ["account.cash=3", "account.lot_step=40"])
def test_other_settings_obey_order_limits_that_tell(limit):
    found = study(*NO_FILTER, limit).document
    as_set = found["spread"]["rows"][0]
    assert (1 + as_set["monthly_return"]) ** 12 == pytest.approx(1 + found["account"]["cagr"])
    assert not found["all_in"]


def test_a_users_provider_is_fitted_again_only_when_asked():
    settings = ("walk_forward.train=2 months", "filter.graph.trials=4", "filter.edges=[-RSI_7]")
    found, asked = (study(*settings, provider=Momentum(), refit=refit) for refit in (None, True))
    assert found.document["tried"]["edges"] == 60
    assert set(found.spread().setting) == {"as set", "edge threshold"}
    assert set(asked.spread().setting) - set(found.spread().setting) == {
        "alpha range",
        "window",
        "month boundary",
    }
    assert found.document["timing"] == asked.document["timing"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--demo", "--trials", "0"), "counts this config too"),
        (("--demo", "--seed", "-1"), "0 or more"),
        (("--demo", "--row", "1"), "with --sweep"),
        (("--demo", "--data", "x.csv"), "give it no --data"),
        (("--demo", "--out", "page.txt"), "ends in .html"),
    ],
)
def test_bad_options_are_refused(cli, arguments, message):
    done = cli("robustness", *arguments)
    assert done.code == 2
    assert message in done.err


def test_the_open_filter_shows_no_edge_on_bitcoin(btc_run):
    found = btc_run.robustness(refit=False).document
    assert found["verdict"] == "no_edge_shown"
    assert (found["filter"]["open_months"], found["filter"]["months"]) == (24, 60)
    assert [each["edge"] for each in found["filter"]["edges"] if each["same_months"]] == ["Open"]
    assert found["filter"]["mean_return_open"] == pytest.approx((16 * -0.0285 + 8 * -0.0059) / 24, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "edges"),
    [
        (("filter.edges=[auto]", "filter.select_every=3", "filter.select_after=3"), 0),
        (("filter.edges=[+Volume]", "filter.min_stability=0.6", "filter.bootstraps=5"), 60),
    ],
)
def test_filters_that_choose_or_need_stability_are_judged_as_they_trade(settings, edges):
    found = study(*QUICK, *settings, data=market()).document
    assert found["tried"]["edges"] == edges
    assert 0 < found["filter"]["open_months"] < found["filter"]["months"]
    assert found["spread"]["rows"][0]["round_trips"] == found["account"]["round_trips"]


FREE = (*QUICK, "account.fee=0")
BANDS = {"rule.entry": [0.5, 0.52, 0.56, 0.6], "filter.edge_threshold": [0, 0.05]}


def test_a_sweeps_top_row_is_judged_against_its_other_rows(cli):
    data = {"ABC/USDT": market(0, 0.3), "XYZ/USDT": market(1, 0.3)}
    swept = whybt.sweep(data=data, vary=BANDS, overrides=FREE, by="sharpe", out="sweep", workers=1)
    rows = swept.rows()
    row, symbol = rows.index[0], rows.symbol.iloc[0]
    assert row != rows.mean_return_all_months.idxmax()
    best = json.loads(cli("robustness", "--sweep", "sweep", "--trials", "3", "--no-refit", "--json").out)
    assert best["row"] == {"number": row, "settings": {key: rows.loc[row, key] for key in BANDS}}
    assert (best["symbol"], best["tried"]) == (symbol, {"configs": 18, "edges": 20, "rows_compared": 16})
    assert (best["overfitting"]["among"], best["deflated_sharpe"]["trials"]) == ("sweep", 18 * 21)

    alone = study(config=swept.config(row), data=data[symbol]).document
    assert alone["account"] == best["account"]
    assert best["timing"]["adjusted_p_value"] == pytest.approx(
        1 - (1 - alone["timing"]["adjusted_p_value"]) ** 18
    )
    assert best["beats_holding"]["adjusted_p_value"] > alone["beats_holding"]["adjusted_p_value"]
    first = str(whybt.robustness(sweep="sweep", row=1, refit=False))
    assert "Row 1 of the sweep, rule.entry=0.5, filter.edge_threshold=0" in first
    assert "has no row 99" in cli("robustness", "--sweep", "sweep", "--row", "99").err
    assert "as it was run" in cli("robustness", "--sweep", "sweep", "--end", "2022-01").err


def test_a_sweep_of_other_months_is_counted_beside_the_config_and_lends_it_no_returns(tmp_path):
    data, months = market(reversal=0.3), {"start": "2022-01", "end": "2022-03"}
    whybt.sweep(data=data, vary=BANDS, overrides=FREE, out=tmp_path / "sweep", workers=1, **months)
    swept, by_hand = study(*FREE, data=data, sweep=tmp_path / "sweep"), study(*FREE, data=data, trials=9)
    assert swept.document == by_hand.document | {"tried": {"configs": 9, "edges": 20, "rows_compared": 0}}
    assert "only its number of rows is used" in " ".join(str(swept).split())

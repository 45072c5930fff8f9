"""Thresholds, sizing and stops."""

import numpy as np
import pytest

import whybt
from tests.markets import QUICK, as_frame, candles_at, only, random_candles, trade_scores
from tests.runs import assert_bands_hold, rehearsed
from tests.signals.test_combined import Windowed
from whybt.ledger.records import Decision, Fill

MARKET = as_frame(random_candles(seed=1, count=1400, gaps=3, reversal=0.1))
ACTIVE = [*QUICK, "filter.edges=", "model.alpha_max=0.0001"]


def reasons(closes, scores, *settings):
    _, records = trade_scores(candles_at([100, *closes[:-1], 1], [*closes, 1]), scores, settings=settings)
    return [
        each.reason if each.action == "hold" else f"{each.action} {each.reason}"
        for each in only(Decision, records)
    ]


def test_a_position_stays_as_it_is_between_the_thresholds():
    assert reasons([100] * 6, [0.1, 0.5, 0.1, -0.1, -0.5, -0.1], "rule.entry=0.6", "rule.exit=0.4") == [
        *("neutral", "buy signal", "neutral", "neutral", "sell signal", "neutral")
    ]


@pytest.mark.parametrize(
    ("setting", "closes"),
    [
        ("stop_loss", [100, 120, 90.1, 90]),
        ("take_profit", [100, 50, 109.9, 110.1]),
        ("trailing_stop", [100, 120, 108.1, 108]),
    ],
)
def test_each_stop_sells_at_its_level_and_waits_for_a_new_signal(setting, closes):
    assert reasons([*closes, 100, 100, 100, 100], [1, 1, 1, 1, 1, -1, 1, 1], f"stops.{setting}=0.1") == [
        *("buy signal", "already_long", "already_long", f"sell {setting}"),
        *("stopped_out", "already_flat", "buy signal", "already_long"),
    ]


def test_a_stop_counts_from_the_price_paid_and_fills_at_the_next_open():
    candles = candles_at([100, 200, 150, 160], [100, 179, 150, 160])
    settings = ["stops.stop_loss=0.1", "stops.wait_for_new_signal=false"]
    _, records = trade_scores(candles, [1, 1, 1], settings=settings)
    assert [(each.side, each.price) for each in only(Fill, records)] == [
        ("buy", 200),
        ("sell", 150),
        ("buy", 160),
    ]
    assert only(Decision, records)[1].level == 180


def test_a_fraction_of_the_cash_is_spent_and_all_of_the_position_sold():
    _, records = trade_scores(
        candles_at([100, 100, 200, 200]), [1, -1, 1], settings=["sizing.fraction=0.25"], fee=0.0
    )
    assert [(each.cash_after, each.position_after) for each in only(Fill, records)] == [
        (7500, 25),
        (12500, 0),
        (9375, 15.625),
    ]
    assert reasons([100], [1], "sizing.fraction=0.0004") == ["below_minimum"]


def test_volatility_sizes_and_gates_buys(tmp_path):
    sizing = ["sizing.target_volatility=0.42", "sizing.max_volatility=0.53", "sizing.volatility_window=30"]
    run = whybt.backtest(data=MARKET, overrides=ACTIVE + sizing, out=tmp_path)
    measured = (np.log(MARKET.close).diff().rolling(30).std() * np.sqrt(6 * 365.25)).shift(freq="4h")
    buys, decisions = run.trades().query("side == 'buy'"), run.decisions()
    expected = (0.42 / measured[buys.decided_at]).clip(upper=1)
    assert (buys.value / buys.account_value).tolist() == pytest.approx(expected.tolist())
    assert expected.min() < 0.85 < 1 == expected.max()
    blocked = decisions.query("reason == 'too_volatile'").decided_at
    assert measured[buys.decided_at].max() <= 0.53 < measured[blocked].min()
    assert "too volatile to buy, at 5" in " ".join(str(run.explain(at=blocked.iloc[0])).split())


def test_a_forecast_must_exceed_the_minimum_return(tmp_path):
    overrides = [QUICK[0], "filter.edges=", "rule.min_return=0.015"]
    run = whybt.backtest(data=MARKET, provider=Windowed(), overrides=overrides, out=tmp_path)
    assert run.trades().query("side == 'buy'").score.min() > 0.015
    assert run.decisions().query("reason == 'neutral'").score.between(0, 0.015).all()
    assert_bands_hold(run)


def test_all_options_act_alike_in_replay_and_on_paper(tmp_path):
    stops = ["stops.stop_loss=0.012", "stops.take_profit=0.02", "stops.trailing_stop=0.013"]
    others = ["rule.entry=0.55", "rule.exit=0.4", "sizing.fraction=0.8", "sizing.target_volatility=0.3"]
    replay, paper = rehearsed(tmp_path, MARKET, overrides=ACTIVE + stops + others, end="2021-08-15")
    columns = ["decided_at", "score", "action", "reason", "share"]
    assert replay.decisions()[columns].equals(paper.decisions()[columns])
    # The exchange rounds amounts to eight places, and so the price paid.
    np.testing.assert_allclose(replay.decisions().level, paper.decisions().level, rtol=1e-9)
    assert set(replay.decisions().reason) >= {
        "stop_loss",
        "take_profit",
        "trailing_stop",
        "stopped_out",
        "neutral",
    }
    trade = replay.trades().query("reason == 'stop_loss'").iloc[0]
    assert (trade.what_if["signal_decided"], trade.what_if["rule_level"]) == (False, {"close": trade.level})
    assert "had reached the stop-loss, a price of" in " ".join(str(replay.explain(trade.id)).split())

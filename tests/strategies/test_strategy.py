import backtrader as bt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.markets import candles_at, only, random_candles, trade_scores
from whybt.ledger.records import Decision, Fill, Order
from whybt.market.costs import AccountSettings
from whybt.signals.thresholds import RuleSettings, Thresholds
from whybt.strategies.cerebro import ReplayCerebro
from whybt.strategies.trials import run_trials


def test_every_candle_gets_a_reason_and_a_filter_exit_is_not_the_models():
    steps = [
        (0.0, True, "hold", "already_flat"),
        (1, False, "hold", "filter_closed"),
        (1, True, "buy", "signal"),
        (1, True, "hold", "already_long"),
        (-1, True, "sell", "signal"),
        (1, True, "buy", "signal"),
        (-1, False, "sell", "filter_closed"),
        (1, True, "buy", "signal"),
        (1, False, "sell", "filter_closed"),
    ]
    scores, filter_open, _, _ = zip(*steps, strict=True)
    _, records = trade_scores(candles_at([100] * 10), scores, filter_open)
    assert [
        (each.score, each.filter_open, each.action, each.reason) for each in only(Decision, records)
    ] == steps


def test_the_decision_is_stored_before_its_order_and_the_order_before_its_fill():
    _, records = trade_scores(candles_at([100, 100]), [1])
    assert [type(record) for record in records] == [Decision, Order, Fill]


def test_a_trial_worked_by_hand():
    candles = candles_at([1, 100, 110, 50, 200], [1, 105, 90, 60, 220])
    trials = run_trials(
        candles, slice(0, 4), np.array([[1, -1, -1, 1], [-1] * 4, [1] * 4]), AccountSettings(), Thresholds()
    )
    assert trials.returns == pytest.approx([1.1 * 1.1 * 0.999**4 - 1, 0, 2.2 * 0.999**2 - 1])
    assert trials.round_trips.tolist() == [2, 0, 1]


@given(
    st.integers(0, 10**6),
    st.integers(8, 120),
    st.floats(0, 0.02),
    st.floats(0, 0.02),
    st.sampled_from([0.0, 0.1, 0.3]),
)
def test_the_array_scorer_equals_backtrader(seed, count, fee, slippage, band):
    candles = random_candles(seed, count=count, gaps=2, volatility=0.03)
    scores = np.random.default_rng(seed).normal(size=count - 1)
    costs = {"fee": fee, "slippage": slippage, "min_order": 0.0}
    rule = RuleSettings(entry=0.5 + band / 2, exit=0.5 - band)
    value, records = trade_scores(candles, scores, settings={"rule": rule.model_dump()}, **costs)
    if len(only(Fill, records)) % 2:
        value *= (1 - slippage) * (1 - fee)
    trials = run_trials(
        candles, slice(0, count - 1), scores[None], AccountSettings(**costs), rule.thresholds("log-odds")
    )
    assert trials.returns[0] == pytest.approx(value / 10_000 - 1, abs=1e-12)
    assert trials.round_trips[0] == sum(order.side == "buy" for order in only(Order, records))


def steps(closes, **guards):
    opens = [closes[0], *closes[:-1]]
    _, records = trade_scores(candles_at(opens, closes), [1] * len(closes), guards=guards, fee=0.0)
    return [
        (each.action, each.reason, each.level)
        for each in only(Decision, records)
        if each.reason != "already_long"
    ]


def test_a_drawdown_from_the_peak_sells_and_stays_out():
    halted = ("max_drawdown", 16_000)
    assert steps([100, 200, 161, 160, 300], max_drawdown=0.2) == [
        ("buy", "signal", None),
        ("sell", *halted),
        ("hold", *halted),
    ]


def test_a_daily_loss_sells_and_stays_out_until_midnight():
    # Closes at 04:00 to 24:00 of the first day, and then of the second.
    closes = [100, 100, 100, 100, 96, 96, 93, 91, 99, 99, 99, 99, 99]
    found = steps(closes, max_daily_loss=0.05)
    assert [step[:2] for step in found] == [
        ("buy", "signal"),
        ("sell", "daily_loss"),
        *[("hold", "daily_loss")] * 3,
        ("buy", "signal"),
    ]
    assert found[1][2] == pytest.approx(9600 * 0.95)


def test_a_loss_that_reaches_the_limit_at_midnight_still_sells():
    actions = [step[:2] for step in steps([100] * 5 + [90, 90, 90], max_daily_loss=0.05)]
    assert actions == [("buy", "signal"), ("sell", "daily_loss"), ("buy", "signal")]


@pytest.mark.parametrize("seed", range(4))
def test_the_replays_own_loop_gives_the_records_of_backtraders(seed, monkeypatch):
    candles, rng = random_candles(seed, gaps=3), np.random.default_rng(seed)
    job = candles, rng.normal(size=len(candles)), list(rng.random(len(candles)) > 0.1)
    options = {"settings": ["stops.trailing_stop=0.01"], "slippage": 0.001, "lot_step": 0.1}
    ours = trade_scores(*job, **options)

    monkeypatch.setattr(ReplayCerebro, "_runonce", bt.Cerebro._runonce)

    assert trade_scores(*job, **options) == ours
    assert len(only(Fill, ours[1])) > 100

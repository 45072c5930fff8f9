from dataclasses import replace

import numpy as np
import pytest

from tests.markets import QUICK, random_candles
from whybt.engine.config import load_config
from whybt.engine.history import History, no_progress
from whybt.engine.plan import Plan
from whybt.market.times import DAY, to_datetime
from whybt.research.calendar import Calendar
from whybt.research.robustness import spread
from whybt.research.robustness.break_even import break_even
from whybt.research.robustness.study import fitted
from whybt.research.robustness.tracks import with_settings
from whybt.research.walks import Walk

SIZED = ("sizing.target_volatility=0.3", "stops.stop_loss=0.01")


def subject_of(*settings):
    candles = random_candles(seed=2, count=1700, gaps=6, reversal=0.6)
    history = History("ABC/USDT", candles, "", int(candles.time[0]), synthetic=True)
    return fitted([(Plan.of(load_config(None, QUICK, settings)), history)], no_progress)[0]


def changed(subject, **account):
    return replace(subject, plan=with_settings(subject.plan, {"account": account}))


def test_arrays_give_backtraders_account():
    subject = subject_of("account.slippage=0.0004", "rule.entry=0.52", "filter.edges=[RSI_7]")
    quick, real = subject.scored(subject.filter_open), subject.traded
    assert 0 < subject.filter_open.mean() < 1
    assert quick.account.round_trips == real.account.round_trips > 20
    assert quick.account.value == pytest.approx(real.account.value, rel=1e-9)
    assert quick.exposure == pytest.approx(real.exposure, abs=1e-9)


def test_returns_before_costs_are_those_of_a_free_account():
    subject = subject_of("filter.edges=[]", "sizing.fraction=0.4")
    free = changed(subject, fee=0).traded
    assert free.gross_returns == pytest.approx(free.returns, abs=1e-12)
    assert subject.traded.gross_returns == pytest.approx(free.returns, abs=2e-5)


# A stop is set from the price paid, so under other slippage it would not make the same trades.
@pytest.mark.parametrize(("cost", "settings"), [("fee", ()), ("fee", SIZED), ("slippage", SIZED[:1])])
def test_a_backtest_at_the_break_even_cost_breaks_even(settings, cost):
    subject = subject_of("filter.edges=[]", "account.fee=0.0002", "account.slippage=0.0001", *settings)
    found = break_even([subject.traded], subject.plan.config.account)
    assert changed(subject, **{cost: found["profit"][cost]}).traded.account.value[-1] == pytest.approx(10_000)
    level = changed(subject, **{cost: found["holding"][cost]})
    assert level.traded.account.value[-1] == pytest.approx(level.holding.value[-1])


def test_days_and_months_end_with_their_last_close():
    account = subject_of().traded.account
    days, months = Calendar.of(account, "D"), Calendar.of(account, "M")
    assert months.names[:2] == ["2021-06", "2021-07"]
    assert to_datetime(months.ends[0]).isoformat() == "2021-07-01T00:00:00+00:00"
    assert (1 + days.returns(account)).prod() == pytest.approx(account.value[-1] / account.value[0])
    assert np.median(days.sums(account.times[1:], np.ones(len(account.times) - 1))) == 6


def test_variations_trade_the_same_candles_and_move_the_boundary(monkeypatch):
    subject, walks, fit = subject_of("walk_forward.train=1 month", "filter.edges=[]"), [], Walk.of
    monkeypatch.setattr(Walk, "of", lambda *given: walks.append(fit(*given)) or walks[-1])
    varied = spread.vary([subject], None, no_progress)
    tracks = {f"{each.setting} {each.value}": track for each, [track] in varied.results}
    assert varied.period.start > subject.start
    assert not varied.left_out
    assert {"alpha range 0.001 to 0.03", "window 2 months", "month boundary day 22"} < set(tracks)
    for track in tracks.values():
        assert np.array_equal(track.account.times, tracks["as set "].account.times)
        assert np.array_equal(track.candles.close, tracks["as set "].candles.close)
    assert len({track.account.value[-1] for track in tracks.values()}) > len(tracks) - 2
    # The last walk is of candles dated three weeks earlier. Its models end their training when they take over.
    assert all(each.window.end == each.period.start for each in walks[-1].fits)
    assert {to_datetime(each.period.start + 21 * DAY).day for each in walks[-1].fits} == {22}
    assert np.array_equal(walks[-1].candles.time + 21 * DAY, subject.walk.candles.time)

import gc
import json
import os
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import whybt
from tests.chain import recompute_head
from tests.markets import QUICK, as_frame, random_candles
from tests.paper.stage import ACTIVE, ALWAYS_UP, SERIES, SYMBOL, candle, error
from whybt.engine.paper.trader import Trouble
from whybt.ledger.mailbox import Heartbeat, beat
from whybt.ledger.records import Candle, Decision, Event, Fill, Order, StoredModel
from whybt.ledger.writer import live_ledger
from whybt.market.candles import Candles
from whybt.market.clock import now


def backtest_of(run, out, overrides=ACTIVE):
    return whybt.backtest(
        data=as_frame(run.candles), overrides=[*SERIES, *overrides], start="2021-06", out=out
    )


@pytest.mark.parametrize("simulated", [True, False], ids=["simulated", "orders"])
def test_a_run_that_is_stopped_and_resumed_decides_as_the_backtest_does(stage, simulated, tmp_path):
    overrides = [
        *ACTIVE,
        "walk_forward.refit=1 week",
        "guards.max_daily_loss=0.01",
        "guards.max_drawdown=0.04",
    ]
    run = stage(overrides, simulated=simulated)
    for number in range(0, 200, 13):
        result = run.run_until(candle(number, 30))
    replayed = backtest_of(run, tmp_path / "replay", overrides)
    ours, theirs = result.decisions(), replayed.decisions()[:196]
    for column in ("decided_at", "score", "action", "reason", "model"):
        assert ours[column].tolist() == theirs[column].tolist()
    assert {"daily_loss", "max_drawdown", "signal"} <= set(ours.reason)
    assert result.trades().what_if.map(lambda found: found["close_band"]).tolist() == [
        found["close_band"] for found in replayed.trades().what_if
    ]
    assert bool(run.sent) != simulated
    assert recompute_head(run.store) == result.summary()["head"]


def test_after_downtime_it_records_what_it_missed_and_acts_once(stage, tmp_path):
    run = stage()
    run.run_until(candle(0, 1))
    sent, run.clock.time = len(run.sent), candle(200, 100)
    result = run.run_until(candle(200, 101))
    assert run.steps()[1:-1] == [("hold", "missed")] * 199
    assert run.steps()[-1][1] != "missed"
    assert len(run.sent) - sent <= 1
    assert len(run.read(StoredModel)) == 2
    found = result.diff(backtest_of(run, tmp_path / "replay"))
    assert found["largest_score_difference"] == 0
    assert found["first_difference"]["cause"] == "the first run's decision was set by missed"


def test_a_late_candle_is_awaited_and_never_taken_unfinished(stage):
    run = stage(ALWAYS_UP)
    run.market.candles_frozen = candle(0, 200), candle(1, 30)
    run.run_until(candle(1, 29))
    assert len(run.steps()) == 1
    assert (
        Trouble("ABC/USDT", "the candle that closes at 2021-06-01 04:00 has not come", lasting=True)
        in run.news
    )
    stored = run.run_until(candle(1, 32)).ledger.candles()
    assert (len(run.steps()), stored.close[-1]) == (2, run.candles.close[len(stored) - 1])


def test_an_outage_of_the_venue_only_delays_or_misses_decisions(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.venue.down_until = candle(2, 60)
    run.run_until(candle(3, 1))
    assert [reason for _, reason in run.steps()] == ["signal", "missed", "already_long", "already_long"]


def test_stale_data_and_a_far_price_block_a_buy(stage):
    run = stage(ALWAYS_UP)
    run.market.price_factor = Decimal("1.5")
    run.run_until(candle(0, 1))
    run.market.price_factor, run.market.candles_frozen = Decimal("1.1"), (candle(1, 5), candle(3))
    run.clock.time = candle(2, 30)
    run.run_until(candle(3, 5))
    assert [reason for _, reason in run.steps()] == ["price_gap", "stale_data", "missed", "signal"]


def test_no_guard_blocks_an_exit(stage):
    first = stage()
    decisions = first.run_until(candle(30, 1)).decisions()
    sale = int(decisions.query("action == 'sell'").index[0])
    run = stage(out=first.out.with_name("guarded"))
    run.run_until(candle(sale - 1, 1))
    run.operator().halt()
    run.market.price_factor, run.market.candles_frozen = Decimal("0.5"), (candle(sale, 5), candle(99))
    run.fail("GET ticker/bookTicker", error(500, -1000))
    run.clock.time = candle(sale + 1, 30)
    run.run_until(candle(sale + 1, 31))
    assert run.steps()[-1] == ("sell", "signal")
    assert run.read(Fill)[-1].position_after == 0


def test_halt_flatten_and_resume(stage, cli):
    run = stage(ALWAYS_UP)
    statuses = []
    run.at(candle(0, 10), lambda: statuses.append(cli("status", run.out)))
    run.at(candle(0, 20), lambda: run.operator().halt())
    run.at(candle(1, 20), lambda: run.operator().flatten())
    run.at(candle(1, 30), lambda: statuses.append(cli("status", run.out, "--json")))
    run.at(candle(2, 20), lambda: run.operator().resume())
    run.at(candle(2, 30), lambda: run.operator().halt())
    run.at(candle(3, 20), lambda: run.operator().resume())
    result = run.run_until(candle(4, 1))
    assert [step[1] for step in run.steps()] == [
        "signal",
        "already_long",
        "flatten",
        "flatten",
        "halted",
        "signal",
    ]
    assert run.read(Decision)[2].decided_at == candle(1, 20)
    assert "The operator had asked to flatten" in str(result.explain(2))
    assert result.summary()["account"]["round_trips"] == 1
    healthy, halted = statuses
    assert (healthy.code, "Next decision  2021-06-01 04:00" in healthy.out) == (0, True)
    assert (halted.code, json.loads(halted.out)["position"]) == (1, 0)


def test_a_drawdown_halt_outlasts_a_restart_and_a_recovery(stage):
    candles = random_candles(seed=1, count=1400, volatility=0.0001)
    first = candles.closed_by(candle(0))
    columns = {name: column.copy() for name, column in candles.columns.items()}
    for name in ("low", "close"):
        columns[name][first] *= 0.85
    run = stage(
        [*ALWAYS_UP, "guards.max_drawdown=0.1"], candles=Candles(candles.timeframe, candles.time, **columns)
    )
    run.run_until(candle(1, 1))
    result = run.run_until(candle(9, 1))
    assert run.steps() == [("buy", "signal"), ("sell", "max_drawdown"), *[("hold", "max_drawdown")] * 8]
    assert result.explain(2).entry["what_if"]["rule_level"] == {"account_value": 9000}
    assert any("drawdown" in problem for problem in result.status()["problems"])
    run.operator().resume()
    run.run_until(candle(10, 1))
    assert run.steps()[-1] == ("buy", "signal")


def test_status_fails_for_a_stopped_or_silent_run(stage, cli):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    assert cli("status", run.out)[::2] == (1, "")
    assert "The run is stopped." in cli("status", run.out).out
    with live_ledger(run.store) as writer:
        writer.continue_chain()
        writer.append(Event(0, "started"))
        beat(writer.connection, Heartbeat(now() - 121_000, None))
        writer.commit()
    assert (cli("status", run.out).code, whybt.Run(run.out).status()["state"]) == (1, "silent")


def test_a_second_process_and_other_settings_are_refused(stage, small_file):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    with live_ledger(run.store):
        with pytest.raises(whybt.InputError, match="Another process"):
            run.run_until(candle(1, 1))
        with pytest.raises(whybt.InputError, match="Another process"):
            whybt.backtest(data=small_file, overrides=QUICK, out=run.out, overwrite=True)
    before = run.config
    for change in (
        "account.fee=0.002",
        "guards.max_drawdown=0.5",
        "paper.venue=demo",
        "data.history_start=2021-02",
    ):
        run.config = whybt.load_config(before, [change])
        with pytest.raises(whybt.InputError, match=f"{change.partition('=')[0]} was"):
            run.run_until(candle(1, 1))
    run.config = whybt.load_config(before, ["paper.deadline=900"])
    run.run_until(candle(1, 1))
    assert len(run.steps()) == 2


def test_a_backtest_is_not_resumed_or_changed(stage, small_file, tmp_path):
    path = whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path / "run").ledger.store.path
    before = path.read_bytes()
    with pytest.raises(whybt.InputError, match="holds a replay run"):
        stage().run_until(candle(1))
    assert path.read_bytes() == before


def test_a_run_that_cannot_start_leaves_no_ledger(stage):
    run = stage(ALWAYS_UP)
    run.market.balances["USDT"] = Decimal(500)
    with pytest.raises(whybt.InputError, match=r"500 USDT is free, and account\.cash is 10000"):
        run.run_until(candle(1))
    assert not run.store.path.exists()


def test_a_reader_never_blocks_the_trader(stage):
    run, held = stage(), []

    def read_and_hold():
        held.append(sqlite3.connect(run.store.path))
        held[0].execute("BEGIN")
        held.append(held[0].execute("SELECT count(*) FROM decisions").fetchone())

    run.at(candle(0, 1), read_and_hold)
    run.at(candle(19, 1), lambda: held.append(held[0].execute("SELECT count(*) FROM decisions").fetchone()))
    run.at(candle(19, 2), lambda: held[0].close())
    run.run_until(candle(20, 1))
    assert (held[1:], len(run.steps())) == ([(1,), (1,)], 21)
    with closing(sqlite3.connect(run.store.path)) as database:
        database.execute("BEGIN")
        database.execute("SELECT * FROM candles").fetchone()
        run.run_until(candle(21, 1))
    assert len(run.steps()) == 22


def test_a_stopped_run_opens_from_a_read_only_folder(stage, monkeypatch):
    run = stage(ALWAYS_UP)
    run.run_until(candle(1, 1))
    copy = run.out.with_name("copy")
    copy.mkdir()
    shutil.copy(run.store.path, copy)
    # Permissions do not bind root, so the folder is only said to be read-only.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert len(whybt.Run(copy).trades()) == 1
    assert [path.name for path in copy.iterdir()] == ["ledger.sqlite"]


def test_nothing_piles_up_in_memory(stage):
    run, counts = stage(), []

    def count():
        gc.collect()
        ours = ("whybt.", "backtrader.")
        counts.append(sum(str(type(each).__module__).startswith(ours) for each in gc.get_objects()))

    for number in (100, 400):
        run.at(candle(number, 1), count)
    run.run_until(candle(401), report=lambda _: None)
    assert len(run.read(Order)) > 50
    assert counts[1] - counts[0] < 20


def test_the_symbol_and_candles_are_those_of_the_exchange(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(2, 1))
    stored = run.read(Candle)
    assert {each.symbol for each in stored} == {SYMBOL}
    assert [each[1:] for each in stored] == list(run.candles[: run.candles.closed_by(candle(2))].rows())

"""Slow fits, users' own models, stops and several symbols, on the live path."""

import threading
from dataclasses import replace
from decimal import Decimal

import pytest

import whybt
from tests.markets import as_frame, random_candles
from tests.paper.stage import ACTIVE, ALWAYS_UP, SERIES, START, ScriptedClock, candle
from tests.signals.test_combined import Windowed
from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer, RequestFault
from whybt.engine.history import History
from whybt.engine.paper.links import Links
from whybt.engine.paper.runs import Watcher, live_config, run, served_history
from whybt.engine.plan import Plan
from whybt.engine.symbols import split
from whybt.ledger.location import Store
from whybt.ledger.records import Decision, Event, Restatement, StoredModel

WEEKLY = (
    "walk_forward.train=2 months",
    "walk_forward.refit=1 week",
    "filter.edges=",
    f"model.provider={__name__}:Slow",
)
# 2021-06-07 is a Monday.
REFIT = 36


class Slow(Windowed):
    delay, may_finish, finished = 1, threading.Event(), threading.Event()

    def fit(self, training):
        while threading.current_thread() is not threading.main_thread() and not self.may_finish.wait(0.01):
            training.progress(0, 1)
        self.finished.set()
        return super().fit(training)


def finish_the_fit():
    Slow.may_finish.set()
    for thread in threading.enumerate():
        if thread.name.startswith("whybt-fit"):
            thread.join()


@pytest.fixture(autouse=True)
def _fits_hang():
    Slow.may_finish.clear()


def test_a_fit_in_time_takes_over_as_in_a_replay(stage, tmp_path):
    paper = stage(WEEKLY)
    paper.at(candle(REFIT, 5), finish_the_fit)
    live = paper.run_until(candle(REFIT + 3, 1))
    replay = whybt.backtest(
        data=as_frame(paper.candles),
        overrides=[*SERIES, *WEEKLY],
        start="2021-06",
        end="2021-06-08",
        out=tmp_path / "b",
    )
    assert live.ledger.read(StoredModel) == replay.ledger.read(StoredModel)
    assert [each.model_id for each in paper.read(Decision)[REFIT:]] == [1, 2, 2, 2]


def test_a_late_fit_is_recorded_and_delays_no_decision(stage):
    paper = stage(WEEKLY)
    paper.at(candle(REFIT + 5, 5), finish_the_fit)
    live = paper.run_until(candle(REFIT + 7, 1))
    decisions = paper.read(Decision)[REFIT:]
    assert [each.model_id for each in decisions] == [1] * 6 + [2, 2]
    assert "sell" in [each.action for each in decisions[1:6]]
    assert paper.read(StoredModel)[1].decides_from == candle(REFIT + 6)
    assert live.summary()["late_fits"] == 1


class Fragile(Windowed):
    works = True

    def fit(self, training):
        assert Fragile.works, "out of memory"
        return super().fit(training)


def test_a_failed_refit_leaves_the_previous_model_deciding(stage, monkeypatch):
    paper = stage((*WEEKLY, f"model.provider={__name__}:Fragile"))
    for number, works in ((1, False), (REFIT + 2, True)):
        paper.at(candle(number, 5), lambda works=works: monkeypatch.setattr(Fragile, "works", works))
    live = paper.run_until(candle(REFIT + 3, 1))
    assert [each.model_id for each in paper.read(Decision)[REFIT:]] == [1, 1, 1, 2]
    [event] = live.ledger.read(Event, kind="late_fit")
    assert "out of memory" in event.detail


def test_stopping_gives_up_a_fit_and_resuming_refits_a_model_with_no_state(stage):
    paper = stage(WEEKLY)
    paper.run_until(candle(REFIT, 1))
    for thread in threading.enumerate():
        if thread.name.startswith("whybt-fit"):
            thread.join(5)
            assert not thread.is_alive()
    paper.at(candle(REFIT + 1, 5), finish_the_fit)
    paper.run_until(candle(REFIT + 2, 1))
    assert paper.read(Decision)[-1].model_id == 2


def test_stops_survive_restarts(stage, tmp_path):
    overrides = (*ACTIVE, "stops.trailing_stop=0.01", "rule.entry=0.55", "rule.exit=0.3")
    steady, restarted = stage(overrides), stage(overrides, out=tmp_path / "b")
    steady.run_until(candle(45, 1))
    for number in range(0, 46, 3):
        restarted.run_until(candle(number, 1))
    assert restarted.steps() == steady.steps()
    assert {("sell", "trailing_stop"), ("hold", "stopped_out")} <= set(steady.steps())


@pytest.fixture
def two(tmp_path):
    """Two symbols that are always up, with half of their budgets spent."""
    clock = ScriptedClock(START + 250)
    config = whybt.load_config(
        None,
        SERIES[1:],
        ALWAYS_UP,
        ["sizing.fraction=0.5", "paper.venue=testnet"],
        {"symbols": {"ABC/USDT": {}, "XYZ/USDT": {}}},
    )
    plans = [Plan.of(live_config(each)) for each, _ in split(config)]
    like = {each.config.data.symbol: random_candles(seed, count=1400) for seed, each in enumerate(plans)}
    markets = [
        Market(candles, symbol, plans[0].config.account, lambda: clock.time)
        for symbol, candles in like.items()
    ]

    def until(time):
        clock.script.append((time, lambda: None))
        links = Links.to(server.url, (server.url, server.keys), clock, 0.5)

        def history(config):
            candles = like[config.data.symbol]
            return served_history(
                links, History(config.data.symbol, candles, "a random walk", int(candles.time[0]), True)
            )

        run(
            plans,
            Store.at(tmp_path),
            "paper",
            links,
            history,
            replace(Watcher(), should_stop=lambda: clock.time >= time),
        )
        assert whybt.verify(tmp_path)["mismatches"] == []
        return whybt.Run(tmp_path)

    with RehearsalServer(*markets) as server:
        yield until, server, markets


def test_one_symbols_unresolved_order_does_not_hold_up_the_other(two, tmp_path):
    until, server, markets = two
    server.faults["POST order"].append(RequestFault("cut"))
    found = until(candle(1, 1))
    assert found.trades().symbol.tolist() == ["XYZ/USDT"]
    assert [each.symbol for each in found.ledger.read(Event, kind="unresolved")] == ["ABC/USDT"]
    assert any(each.startswith("ABC/USDT: An order is unresolved") for each in found.status()["problems"])
    operator = whybt.Operator(tmp_path, patience=0)
    operator.settle()
    until(candle(2, 1))
    operator.flatten()
    trades = until(candle(2, 5)).trades()
    assert sorted(zip(trades.symbol.str[:3], trades.side, strict=True)) == [
        ("ABC", "buy"),
        ("ABC", "sell"),
        ("XYZ", "buy"),
        ("XYZ", "sell"),
    ]
    assert [len(each.orders) for each in markets] == [2, 2]


def test_two_budgets_cannot_count_the_same_cash(two):
    until, _, markets = two
    until(candle(0, 1))
    # Each still has 2,500 in cash. 4,000 would cover either, and not both.
    markets[0].balances["USDT"], markets[1].balances["USDT"] = Decimal(4000), Decimal(0)
    found = until(candle(2, 1))
    assert sum(each.written_off for each in found.ledger.read(Restatement)) == pytest.approx(1000, abs=0.01)
    assert found.status()["cash"] == pytest.approx(4000)

"""The filter's edge chosen inside the walk-forward, on a synthetic market of daily candles."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import whybt
from tests.engine.audit.forgery import forged
from tests.markets import START, as_frame, random_candles
from tests.runs import assert_adds_up, assert_verifies
from whybt.engine.config import load_config
from whybt.engine.history import History
from whybt.engine.journal import state_hash
from whybt.engine.paper.runs import Watcher, rehearse
from whybt.engine.plan import Plan
from whybt.jsontext import compact_json
from whybt.ledger.location import Store
from whybt.ledger.records import Decision
from whybt.market.times import DAY, parse_period
from whybt.research.walks import Walk
from whybt.signals.edge_choice import choose_edge
from whybt.signals.notears import NotearsLinear
from whybt.signals.selection import MonthTrial, chosen

CANDLES = replace(random_candles(seed=2, count=640), timeframe=DAY, time=START + np.arange(640) * DAY)
MARKET = as_frame(CANDLES)
FIXED = {
    "model": {
        "features": ["Open", "Close", "Volume", "RSI_7"],
        "trials": 3,
        "alpha_max": 0.3,
        "alpha_min": 0.03,
    },
    "walk_forward.train": "2 months",
    "data.symbol": "SYNTH/USDT",
}
AUTO = FIXED | {"filter": {"edges": "auto", "select_every": 3, "select_on": 8, "select_after": 4}}
LATE = "2022-02"
COLUMNS = ["decided_at", "score", "filter_open", "model"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return whybt.backtest(data=MARKET, overrides=AUTO, out=tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    return whybt.backtest(data=MARKET, overrides=AUTO, start=LATE, out=tmp_path_factory.mktemp("late"))


@pytest.fixture
def fitted(monkeypatch):
    """The time of each fit."""
    times, fit = [], NotearsLinear.fit
    monkeypatch.setattr(
        NotearsLinear, "fit", lambda self, training: times.append(training.fitted_at) or fit(self, training)
    )
    return times


def walked(candles, overrides):
    plan = Plan.of(load_config(None, overrides))
    return Walk.of(plan, History("SYNTH/USDT", candles, "", START)), plan


def same_decisions(one, other):
    pd.testing.assert_frame_equal(
        *(each[COLUMNS].reset_index(drop=True) for each in (one, other)), check_exact=True
    )


def test_each_choice_follows_from_the_summarys_earlier_months(whole):
    months = whole.summary()["months"]
    for month in months:
        quarter = pd.Period(month["month"]).asfreq("Q").start_time.strftime("%Y-%m")
        earlier = [each for each in months if each["month"] < quarter][-8:]
        names, edge = sorted(month["weights"]), None
        if len(earlier) >= 4:
            active = np.array([[each["weights"][name] != 0 for name in names] for each in earlier])
            edge = [*names, None][choose_edge(np.array([each["return"] for each in earlier]), active).edge]
        assert (month["filter_edge"], month["edge_choice"]["months"]) == (edge, len(earlier))
        assert month["filter_open"] == (edge is None or month["weights"][edge] != 0)
    assert len({month["filter_edge"] for month in months}) > 2
    assert not all(month["filter_open"] for month in months)
    assert_adds_up(whole)


def test_trades_and_the_summary_say_which_edge_was_in_force_and_why(whole, cli):
    assert "No edge was chosen on 2021-04-01, so nothing is filtered" in whole.explain(1).entry["edges_note"]
    closed = next(month for month in whole.summary()["months"] if not month["filter_open"])
    entry, choice = whole.explain(at=closed["month"]).entry, closed["edge_choice"]
    assert entry["model"]["edge_choice"] == choice
    assert entry["what_if"]["rule_level"]["weights"] == {choice["edge"]: 0}
    assert f"{choice['edge']} was chosen on {choice['chosen_at'][:10]}" in entry["edges_note"]
    text = " ".join(cli("summary", whole.ledger.store).out.split())
    assert f"{choice['chosen_at'][:10]} {choice['edge']} {choice['months']} {choice['active_months']}" in text
    assert "for want of earlier months to choose an edge on: 5." in text


def test_with_no_edge_that_qualifies_nothing_is_filtered():
    settings = load_config(None, AUTO).filter
    for edges in ([], ["Open"]):
        choice = chosen(settings, START, [MonthTrial(month, month / 100, edges) for month in range(5)])
        assert (choice["edge"], choice["mean_of_all"], choice["months_needed"]) == (
            None,
            pytest.approx(0.02),
            2,
        )


def test_a_later_start_changes_nothing_and_fits_each_month_once(whole, fitted):
    run = whybt.backtest(data=MARKET, overrides=AUTO, start=LATE)
    same_decisions(run.decisions(), whole.decisions().tail(len(run.decisions())))
    assert min(fitted) < parse_period(LATE).start
    assert len(fitted) == len(set(fitted))


def test_months_that_a_gap_left_without_a_model_have_no_trial(tmp_path):
    market = MARKET[(MARKET.index < "2021-05") | (MARKET.index >= "2021-08-25")]
    run = whybt.backtest(data=market, overrides=AUTO, start=LATE, end=LATE, out=tmp_path)
    # Of May to December, the models before November's would have under 30 candles to train on.
    assert [choice["months"] for choice in run.summary()["edge_choices"]] == [2]
    assert_verifies(run)


@pytest.mark.parametrize("refit", ["1 month", "2 weeks", "2 months"])
def test_later_candles_change_no_earlier_choice(refit):
    cut, other = parse_period("2022-04").start, random_candles(seed=9, count=640)
    later = CANDLES.close_time > cut
    changed = replace(
        CANDLES, **{name: np.where(later, other.columns[name], own) for name, own in CANDLES.columns.items()}
    )
    choices = [
        {gate.choice["chosen_at"][:7]: gate.choice for gate in walk.gates(plan)}
        for walk, plan in (walked(each, AUTO | {"walk_forward.refit": refit}) for each in (CANDLES, changed))
    ]
    assert [choices[0][month] == choices[1][month] for month in ("2022-01", "2022-04", "2022-07")] == [
        True,
        True,
        False,
    ]


def test_research_can_ask_any_walk_for_it(late, fitted):
    walk, _ = walked(CANDLES, FIXED | {"data.start": LATE})
    for _ in range(2):
        assert (
            walk.filter_open(Plan.of(load_config(None, AUTO))).tolist()
            == late.decisions().filter_open.tolist()
        )
    assert len(fitted) == len(set(fitted))


def test_a_rehearsal_agrees_across_restarts_and_fits_nothing_again(late, fitted, tmp_path):
    config = load_config(None, AUTO, {"data.start": LATE})
    parts, seen = [(Plan.of(config), History("SYNTH/USDT", CANDLES, "a random walk", START, True))], []
    for stop in (45, 59, 60, 10**6):
        watcher = Watcher(
            lambda news: isinstance(news, Decision) and seen.append(news), lambda stop=stop: len(seen) >= stop
        )
        rehearse(parts, Store.at(tmp_path), watcher)
    assert len(fitted) == len(set(fitted))
    same_decisions(whybt.Run(tmp_path).decisions(), late.decisions())
    assert_verifies(whybt.Run(tmp_path))


class Slow(NotearsLinear):
    delay = 2


@pytest.mark.parametrize("preload", [True, False])
@pytest.mark.parametrize("delayed", [False, True])
def test_a_users_cerebro_agrees(preload, delayed, tmp_path):
    settings = AUTO | {"data.start": LATE}
    options = {"overrides": settings}
    if delayed:
        model = load_config(None, settings).model
        options = {
            "overrides": {key: settings[key] for key in settings.keys() - {"model"}},
            "provider": Slow(model.features, model),
        }

    class Watching(bt.Strategy):
        def __init__(self):
            self.signal = whybt.Signal(**options)

    cerebro = bt.Cerebro(preload=preload, runonce=preload, stdstats=False)
    cerebro.adddata(bt.feeds.PandasData(dataname=MARKET))
    cerebro.addstrategy(Watching)
    cerebro.addanalyzer(whybt.Recorder, out=tmp_path)
    cerebro.run()
    expected, decisions = whybt.backtest(data=MARKET, **options).decisions(), whybt.Run(tmp_path).decisions()
    same_decisions(decisions.dropna(subset="score").head(len(expected)), expected)
    assert_verifies(whybt.Run(tmp_path))


def test_verify_says_which_trials_it_took_as_stored(whole, late):
    assert whybt.verify(str(whole.ledger.store))["taken_as_stored"] == {}
    assert list(whybt.verify(str(late.ledger.store))["taken_as_stored"].values()) == [9]
    refitted = whybt.verify(str(late.ledger.store), refit=True)
    assert (refitted["mismatches"], refitted["taken_as_stored"]) == ([], {})


def other_edge(facts, choose):
    facts["edge_choice"]["edge"] = "Close" if facts["edge_choice"]["edge"] == "Open" else "Open"


def better_trial(place):
    def forge(facts, choose):
        facts["edge_trials"][place][1] += 0.001
        choose()

    return forge


def dropped_trial(facts, choose):
    del facts["edge_trials"][0]
    choose()


@pytest.mark.parametrize(
    ("forge", "model", "refit", "field"),
    [
        (other_edge, 4, False, "details.edge_choice.edge"),
        (better_trial(-1), 3, False, "edge_trials[7].gain"),
        (dropped_trial, 1, False, "edge_trials"),
        (better_trial(0), 1, True, "state, refitted.filter.edge_choice."),
    ],
)
def test_a_forged_choice_fails_verify(late, forge, model, refit, field, tmp_path):
    with closing(sqlite3.connect(late.ledger.store.path)) as original:
        query = "SELECT hash, details, state FROM models JOIN model_states USING (hash) WHERE id = ?"
        digest, details, state = original.execute(query, [model]).fetchone()
    state = json.loads(state)
    facts = state["filter"]

    def choose():
        trials, time = [MonthTrial(*each) for each in facts["edge_trials"]], facts["edge_choice"]["chosen_at"]
        facts["edge_choice"] = chosen(late.recall.config.filter, parse_period(time).start, trials)

    forge(facts, choose)
    details, state = (
        compact_json(json.loads(details) | {"edge_choice": facts["edge_choice"]}),
        compact_json(state),
    )
    with forged(late.ledger.store.path, tmp_path, rebuild=True) as database:
        database.execute(
            "UPDATE model_states SET hash = ?, state = ? WHERE hash = ?", [state_hash(state), state, digest]
        )
        database.execute(
            "UPDATE models SET hash = ?, details = ? WHERE hash = ?", [state_hash(state), details, digest]
        )
    [mismatch] = whybt.verify(tmp_path, refit=refit)["mismatches"]
    assert mismatch["field"].startswith(field)

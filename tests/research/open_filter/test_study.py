"""The choices, on small synthetic markets."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

import whybt
from tests.markets import random_candles
from whybt.engine.history import History, no_progress
from whybt.research.monthly import CLASSIFICATION
from whybt.research.open_filter import claims
from whybt.research.open_filter.results import Findings
from whybt.research.open_filter.study import QUICK, Size, Study
from whybt.research.open_filter.tables import best_of, chosen_edge
from whybt.signals import causalnex

CANDLES = random_candles(seed=3, count=4700, reversal=0.05)
SMALL = replace(QUICK, explored=5)


def study_of(candles, *settings, size=SMALL):
    config = whybt.load_config(None, ["model.trials=5", *settings])
    return Study(config, History("ABC/USDT", candles, "a test", candles.time[0], synthetic=True), size)


def results_of(study):
    return Findings(study, study.linear(no_progress)).results(study.lstm(no_progress))


def scrambled_from(time, seed):
    """`CANDLES`, with another market from the candle that opens at `time`."""
    first = int(CANDLES.time.searchsorted(time))
    other = random_candles(seed, len(CANDLES), volatility=0.03, reversal=0.6)
    return CANDLES[:first].followed_by(other[first:])


def test_the_test_months_change_no_choice_and_one_candle_before_them_counts():
    study = study_of(CANDLES)
    split, original = study.calendar.tested.start, results_of(study)
    changed = results_of(study_of(scrambled_from(split, seed=4)))
    assert original["choice"]["edge"]
    for key in ("choice", "windows", "edges", "lookbacks", "exploring"):
        assert changed[key] == original[key], key
    for ours, theirs in zip(changed["testing"], original["testing"], strict=True):
        assert ours != theirs or not ours["months"]
    earlier = study_of(scrambled_from(split - CANDLES.timeframe, seed=4)).linear(no_progress)
    assert (
        earlier.explored[15].months[-1]["buy_and_hold"]
        != study.linear(no_progress).explored[15].months[-1]["buy_and_hold"]
    )


def test_the_fees_rescore_the_same_signals():
    for month in study_of(CANDLES).linear(no_progress).explored[12].months:
        assert month["round_trips"]
        assert month["return"] == month["fee_0.1"]
        for name, fee in claims.FEES.items():
            assert 1 + month[name] == pytest.approx(
                (1 + month["fee_0"]) * (1 - fee) ** (2 * month["round_trips"])
            )


def test_the_highest_mean_wins_and_a_tie_goes_to_the_shorter():
    returns = {18: [0.5, -0.25], 15: [0.125, 0.125], 12: [0.1, 0.1]}
    assert best_of({length: [{"return": each} for each in own] for length, own in returns.items()}) == 15


def test_with_no_edge_that_improves_on_no_filter_none_is_chosen():
    months = [{"return": 0.1, "edges": {"A": 1}}, {"return": -0.1, "edges": {"A": 1, "B": -1}}]
    assert chosen_edge(months, ["A", "B"]) == (None, [False, False])
    assert chosen_edge([*months, {"return": -0.2, "edges": {}}], ["A", "B"]) == ("A", [True, False])


def test_the_papers_tables_agree_with_each_other_as_typed():
    assert max(claims.WINDOWS, key=lambda window: claims.WINDOWS[window]["fee_0.1"]) == claims.WINDOW
    unfiltered, window = claims.EXPLORING["unfiltered"], claims.WINDOWS[claims.WINDOW]
    assert (
        window.items() >= {k: v for k, v in unfiltered.items() if k not in ("months", "mean_return")}.items()
    )
    # What tells that the fees rescore one set of signals, and that a "trade" is a round trip.
    for row in claims.WINDOWS.values():
        rescored = [
            (1 + row["fee_0"]) * (1 - fee) ** (2 * row["round_trips"]) - 1 for fee in claims.FEES.values()
        ]
        assert rescored == pytest.approx([row[name] for name in claims.FEES], abs=0.0025)


def test_the_papers_tables_are_copied_rightly(shared):
    text = (shared / "papers/open_filter.txt").read_text("utf-8").replace("\N{MINUS SIGN}", "-")

    def rows(number):
        body = text.split(f"\nTable {number}. ")[1].split("\n\n")[1]
        return [
            [float(cell) for cell in line.split("\t")[1:] if cell[-1:].isdigit()]
            for line in body.splitlines()
        ]

    returns = ("months", "win_rate", "mean_return", "round_trips")
    in_percent = {*claims.FEES, "win_rate", "mean_return"}
    for number, claimed, names in [
        (2, claims.WINDOWS, (*claims.FEES, "win_rate", "round_trips")),
        (3, claims.WINDOWS, CLASSIFICATION),
        (4, claims.EXPLORING, returns),
        (5, claims.EXPLORING, CLASSIFICATION),
        (6, claims.TESTING, returns),
        (7, claims.TESTING, CLASSIFICATION),
    ]:
        typed = [
            [round(row[name] * (100 if name in in_percent else 1), 6) for name in names if name in row]
            for row in claimed.values()
        ]
        assert list(filter(None, typed)) == list(filter(None, rows(number))), number


def test_on_causalnex_it_counts_each_fit_and_resumes(monkeypatch):
    settings = [
        "model.solver=causalnex",
        "model.features=Open,RSI_7",
        "model.trials=2",
        "filter.edge_threshold=0.01",
    ]
    study, solve, solved, seen = study_of(CANDLES, *settings, size=Size((15,), 1, 1)), causalnex.solve, [], []

    def stopped(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(causalnex, "solve", lambda *given: solved.append(solve(*given)) or solved[-1])
    with pytest.raises(KeyboardInterrupt):
        study.linear(stopped)
    assert len(solved) == 2
    results = Findings(study, study.linear(lambda *step: seen.append(step))).results(None)
    assert seen == [(stage, done, 3) for stage in ("Exploring", "Testing") for done in (1, 2, 3)]
    assert len(solved) <= results["fits"] == 6
    [last], graph = solved[-1], results["graphs"][-1]
    assert graph["edges"] == {name: each for name, each in last.edges().items() if abs(each) > 0.01}
    assert [weight for *_, weight in graph["among_features"]] == list(last.graph[np.abs(last.graph) > 0.01])
    assert fmean(month["return"] for month in results["months"][1:]) == results["testing"][0]["mean_return"]

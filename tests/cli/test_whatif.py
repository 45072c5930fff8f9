import json
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whybt
from tests.engine.audit.forgery import forged
from tests.forecasters import CANDLES, SHORT, backtest, entries, small
from tests.markets import as_frame
from whybt.engine.journal import Explanations, trained_on
from whybt.explainers.counterfactuals.answers import Limits, rescore
from whybt.explainers.hooks import Case
from whybt.ledger.records import StoredModel
from whybt.market.candles import FIELDS
from whybt.market.times import parse_period

TREES = {
    "estimator": "sklearn.tree:DecisionTreeRegressor",
    "options": {"max_depth": 3},
    "features": ["RSI_7"],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHYBT_CACHE", str(tmp_path_factory.mktemp("cache")))
        return backtest(tmp_path_factory.mktemp("run"), small("nbeats", horizon=3), end="2021-05-31")


@pytest.fixture
def ask(cli, run):
    def answer(*options):
        finished = cli("whatif", run.ledger.store, 1, *options, "--json")
        assert finished.code == 0, finished.err
        return json.loads(finished.out)["counterfactual"]

    return answer


def frame_of(answer):
    columns = {name: answer["changed"][name] for name in FIELDS}
    return pd.DataFrame(columns, pd.to_datetime(answer["times"]).rename("time"))


def moved(answer):
    return np.array([np.not_equal(answer["changed"][name], answer["actual"][name]) for name in FIELDS]).T


def test_a_market_that_had_the_stored_history_gives_the_other_signal(run, tmp_path):
    for trade in entries(run)[:2]:
        stored, candles = trade["what_if"]["counterfactual"], as_frame(CANDLES)
        assert stored["actual"]["close"] == candles["close"][frame_of(stored).index].tolist()
        candles.loc[frame_of(stored).index] = frame_of(stored)
        settings = {"start": "2021-05-30", "end": "2021-05-31", "overrides": small("nbeats", horizon=3)}
        other = whybt.backtest(data=candles, out=tmp_path / str(trade["id"]), **settings).decisions()
        [(score, signal)] = other[other["decided_at"] == trade["decided_at"]][["score", "signal"]].to_numpy()
        assert score == pytest.approx(stored["changed"]["score"], abs=1e-13)
        assert signal == stored["changed"]["signal"] != trade["signal"]
        edge = stored["target_band"]["high" if trade["side"] == "buy" else "low"]
        assert edge == [None, None, pytest.approx(stored["changed"]["close"][-1])]


def test_a_stored_counterfactual_is_scored_again_without_a_search(run, monkeypatch):
    trade, recall, [model] = entries(run)[0], run.recall, run.ledger.read(StoredModel)
    stored, hooks = (
        trade["what_if"]["counterfactual"],
        Explanations(recall.config, recall.table.features).hooks,
    )
    monkeypatch.setattr("whybt.explainers.counterfactuals.answers.nearest", None)
    case = Case(parse_period(trade["decided_at"]).start, trade["reason"], counterfactual=stored)
    given = recall.table, recall.models(model), trained_on(model), [case]
    [[*_, outcome]], [moment] = hooks.explain(*given), hooks.moments(*given)
    again = json.loads(outcome.content)
    assert again.keys() == stored.keys()
    assert again["changed"]["forecast"] == pytest.approx(stored["changed"]["forecast"], rel=1e-13)
    assert (again["status"], again["distance"]) == ("found", stored["distance"])
    assert rescore(moment, stored | {"changed": stored["actual"]}, Limits(0.2))["status"] == "failed"
    for name, candle, factor in (("high", -1, 0.5), ("volume", 0, 2), ("high", -1, 1.3)):
        beyond = deepcopy(stored)
        beyond["changed"][name][candle] *= factor
        with pytest.raises(whybt.InputError, match="not a possible change"):
            rescore(moment, beyond, Limits(0.2))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("$.changed.score", 0.5),
        ("$.changed.volume[29]", 1e4),
        ("$.actual.close[0]", 1.0),
        ("$.status", "failed"),
        ("$.goal", "band"),
        ("$.search.reach", 0.5),
    ],
)
def test_verify_catches_a_forged_counterfactual(run, tmp_path, path, value):
    with forged(run.ledger.store.path, tmp_path, rebuild=True) as database:
        database.execute(
            "UPDATE explanations SET content = json_set(content, ?, ?) WHERE name = 'counterfactual'",
            [path, value],
        )
    [found] = whybt.verify(tmp_path)["mismatches"]
    assert found["table"] == "explanations"


def test_a_failed_search_is_stored_as_failed(tmp_path):
    run = backtest(tmp_path, small("arima") | {"explain.search_range": 0.001})
    failed = [each for each in entries(run) if each["what_if"]["counterfactual"]["status"] == "failed"]
    assert all(each["what_if"]["counterfactual"]["changed"]["signal"] == each["signal"] for each in failed)
    assert "The search failed: it found no history within 0.1%" in " ".join(
        str(run.explain(failed[0]["id"])).split()
    )


def test_thresholds_set_what_a_reversal_must_reach(tmp_path):
    run = backtest(tmp_path, small("arima") | {"rule.min_return": 0.003, "rule.exit_return": -0.002})
    for trade in entries(run):
        changed = trade["what_if"]["counterfactual"]["changed"]
        assert changed["signal"] == "neutral"
        assert changed["score"] == pytest.approx(0.003 if trade["side"] == "buy" else -0.002, abs=5e-4)


def test_trees_on_indicators_get_counterfactuals_of_the_deciding_candle(tmp_path):
    run = backtest(tmp_path, small("sklearn", **TREES))
    for trade in entries(run):
        stored = trade["what_if"]["counterfactual"]
        assert (stored["status"], stored["search"]["method"]) == ("found", "gradient-free")
        assert not moved(stored)[:-1].any()
        checked = run.whatif(trade["id"], candles=frame_of(stored)).entry["counterfactual"]
        assert checked["changed"]["score"] == stored["changed"]["score"]


@pytest.mark.parametrize("band", ["trend", "breakout", "breakdown", "range", "var", "roi", "drawdown"])
def test_each_kind_of_band_is_reached(ask, band):
    found = ask("--band", band, *["--change", 0.01] * (band == "roi"))
    assert moved(found)[-1, 3] <= (band in ("trend", "range"))
    assert min(found["changed"]["volume"]) >= min(found["actual"]["volume"]) / 2
    assert found["status"] == ("found" if found["distance"] else "already_inside")
    low, high = (np.array(found["target_band"][side], float) for side in ("low", "high"))
    assert not ((found["changed"]["forecast"] < low) | (found["changed"]["forecast"] > high)).any()


def test_a_users_band_and_limits_hold(ask, run):
    goal = 1.01 * entries(run)[0]["what_if"]["counterfactual"]["actual"]["forecast"][-1]
    found = ask("--above", goal, "--below", 1.001 * goal, "--vary", "Close,high,low", "--last", 2)
    assert goal <= found["changed"]["forecast"][-1] <= 1.001 * goal
    assert not moved(found)[:-2].any()
    assert not moved(found)[:, [0, 4]].any()
    assert moved(ask("--distance", "l1")).sum() <= 4 < moved(ask()).sum()
    assert ask("--above", 2 * goal)["status"] == "failed"
    assert "only close varied, inside each" in " ".join(
        repr(run.whatif(1, above=2 * goal, vary="close")).split()
    )
    with pytest.raises(whybt.InputError, match="are of 1d, and the run's of 4h"):
        run.whatif(1, candles=as_frame(CANDLES)[::6])


def test_changed_candles_are_scored_with_their_indicators_computed_again(small_run, small_file, tmp_path):
    trade = small_run.explain(1).entry
    answer = small_run.whatif(1, candle=["close@40=+30%", "Volume = 1,200"])
    assert set(answer.changes()["series"]) == {"close", "high", "volume"}
    found, recall = answer.entry["counterfactual"], small_run.recall
    known = recall.table.candles.known_at(parse_period(trade["decided_at"]).start)
    columns = {name: np.append(getattr(known, name)[:-41], found["changed"][name]) for name in FIELDS}
    model = recall.models(small_run.ledger.read(StoredModel, hash=trade["model"]["hash"])[0]).signal
    row = recall.table.features.compute(replace(known, **columns))[0][-1:]
    assert found["changed"]["score"] == model.score(row)[0] != trade["score"]
    assert small_run.whatif(1, candles=small_file).changes().empty
    with pytest.raises(whybt.InputError, match="needs a model that forecasts prices"):
        small_run.whatif(1, above=100)


def test_the_answer_is_told_and_drawn(cli, run):
    finished = cli(
        "whatif", run.ledger.store, "--at", "2021-05-30T08:00", "--band", "trend", "--out", "a.html"
    )
    assert "not a confidence interval" in finished.out
    assert "Forecast from the changed" in Path("a.html").read_text()
    assert "already exists" in cli("whatif", run.ledger.store, 1, "--out", "a.html").err
    names = [trace.name for trace in run.whatif(1).figure().data]
    assert (len(names), names[0]) == (5, "Target band")


def test_reading_a_forecasters_trades_imports_no_torch(run):
    program = "import sys, whybt; print(whybt.Run(sys.argv[1]).explain(1)); assert 'torch' not in sys.modules"
    told = subprocess.run(
        [sys.executable, "-c", program, str(run.ledger.store)], capture_output=True, check=True
    )
    assert b"Counterfactual: The nearest history" in told.stdout
    assert b"each series over the last 6 candles" in told.stdout


def test_values_by_lag_add_up_and_find_the_planted_lags(cli, run, tmp_path):
    trade, found = entries(run)[0], json.loads(cli("lags", run.ledger.store, 1, "--json").out)
    assert found["base_value"] == pytest.approx(trade["shap"]["base_value"], abs=1e-15)
    assert found["base_value"] + np.sum(list(found["values"].values())) == pytest.approx(
        trade["score"], abs=1e-12
    )
    assert np.shape(list(found["standard_errors"].values())) == (5, 6)
    assert "Volume" in cli("lags", run.ledger.store, 1).out
    lags = backtest(tmp_path / "run", SHORT | small("arima", ar=1, ma=0, lookback=5)).lags(1).shap()["Close"]
    assert lags[2:].tolist() == pytest.approx([0, 0, 0], abs=1e-12)
    assert np.abs(lags[:2]).min() > 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--above 110 --below 100", "No close is both above 110 and below 100"),
        ("--above -1", "above must be a positive price"),
        ("--above nan", "above must be a positive price"),
        ("--band roi --change 5", "change must be between -1 and 1"),
        ("--band var --width 2", "width applies only to the band trend"),
        ("--vary clsoe", "Did you mean 'close'"),
        ("--last 0", "1 or more"),
        ("--reach 20", "such as 0.2 for 20%"),
        ("--candle close", "Write it like close=61000"),
        ("--candle close=-5", "Write it like close=61000"),
        ("--candle price=5", "A candle has no price"),
        ("--candle high=1", "is impossible"),
        ("--candle close=-100%", "is impossible"),
        ("--candle close@5000=1", "reaches back too far"),
        ("--candle close=100 --above 100", "Give no band"),
        ("--at 2021-05-30", "either a trade's id or a time"),
        ("--out picture.png", "ends in .html"),
    ],
)
def test_a_bad_question_is_refused_with_the_remedy(cli, run, options, message):
    finished = cli("whatif", run.ledger.store, 1, *options.split())
    assert (finished.code, finished.out) == (2, "")
    assert message in finished.err

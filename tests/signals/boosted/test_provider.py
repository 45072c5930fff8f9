import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import whybt
from tests.markets import as_frame, feature_rows, random_candles
from tests.tables import BOOSTED, daily_table
from whybt.engine.plan import Plan
from whybt.ledger.records import StoredModel
from whybt.market.times import HOUR, parse_period
from whybt.signals.boosted.model import labels
from whybt.signals.boosted.settings import BoostedSettings
from whybt.signals.boosted.tuning import flat_return
from whybt.signals.features import FeatureStream

CANDLES = random_candles(seed=3, count=1000, reversal=0.8)
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return whybt.backtest(data=as_frame(CANDLES), overrides=BOOSTED, out=tmp_path_factory.mktemp("run"))


def test_a_third_of_the_rows_are_stationary_unless_a_threshold_is_set():
    returns = np.array([-0.03, -0.01, 0.0, 0.02, 0.015, 0.04])
    assert labels(returns, flat_return(returns, BoostedSettings())).tolist() == [0, 1, 1, 2, 2, 2]
    assert labels(returns, flat_return(returns, BoostedSettings(flat_return=0.02))).tolist() == [
        0,
        1,
        1,
        1,
        1,
        2,
    ]


def test_it_selects_and_learns_a_planted_reversal(run):
    leader = feature_rows(CANDLES, run.shap().ranking()[:1])[200:-1, 0]
    assert np.corrcoef(leader, np.diff(np.log(CANDLES.close))[200:])[0, 1] < -0.4
    assert run.months()["accuracy"].mean() > 0.6


def test_each_trade_has_exact_values_and_class_chances(run):
    for trade in range(1, 40):
        entry = run.explain(trade).entry
        shap, classes = entry["shap"], entry["shap"]["classes"]
        assert not entry["failed"]
        assert len(shap["values"]) == 8
        for key in ("values", "groups", "subcategories", "categories"):
            assert shap["base_value"] + sum(shap[key].values()) == pytest.approx(entry["score"], abs=1e-12)
        assert np.log(classes["Uptrend"] / classes["Downtrend"]) == pytest.approx(entry["score"])


def test_no_close_inside_a_what_if_band_changes_the_signal(run):
    recall, edges = run.recall, 0
    for trade in range(1, 60, 3):
        entry = run.explain(trade).entry
        decided, close = parse_period(entry["decided_at"]).start, entry["what_if"]["close"]
        [stored] = run.ledger.read(
            StoredModel, id=recall.decision_at(parse_period(entry["decided_at"])).model_id
        )
        model, known = recall.models(stored).signal, CANDLES.known_at(decided)
        low, high = entry["what_if"]["close_band"]
        beyond = [edge * (1 + step) for edge, step in ((low, -1e-6), (high, 1e-6)) if edge]
        closes = np.append(np.linspace(low or 0.8 * close, high or 1.2 * close, 2000), beyond)
        copies = known[np.full(len(closes), -1)]
        others = replace(
            copies, close=closes, high=np.maximum(copies.high, closes), low=np.minimum(copies.low, closes)
        )
        rows = FeatureStream(recall.table.features).peek(known[:-1], others, model.layout.features)
        same = (model.score(rows) > 0) == (entry["score"] > 0)
        assert same.tolist() == [True] * 2000 + [False] * len(beyond)
        edges += len(beyond)
    assert edges >= 10


def test_selection_tuning_and_fits_see_nothing_after_their_time():
    plan, at = Plan.of(whybt.load_config(None, BOOSTED)), parse_period("2021-05-17").start
    other = random_candles(seed=9, count=1000)

    def model(changed_from):
        cut = CANDLES.closed_by(changed_from)
        return (
            plan.walk_forward(plan.table(CANDLES[:cut].followed_by(other[cut:]))).fit(at).models.signal.model
        )

    whole, without_future, changed_since_tuning = (
        model(2 * at),
        model(at),
        model(parse_period("2021-05").start),
    )
    assert whole.state() == without_future.state()
    assert whole.found["tuned_at"] == "2021-05-01T00:00:00Z"
    assert changed_since_tuning.layout == whole.layout
    assert changed_since_tuning.state() != whole.state()
    assert model(parse_period("2021-04").start).layout != whole.layout


def test_runs_with_different_starts_have_the_same_models(run, tmp_path):
    later = whybt.backtest(data=as_frame(CANDLES), overrides=BOOSTED, start="2021-05-20", out=tmp_path)
    # Not their actions: the later run starts flat, whatever the other holds.
    ours, theirs = (each.decisions().set_index("decided_at")[["model", "score"]] for each in (run, later))
    assert theirs["model"].nunique() > 1
    assert ours.loc[theirs.index].equals(theirs)


@pytest.mark.parametrize(("refit", "hours"), [("1 candle", 4), ("3 candles", 12), ("8 hours", 8)])
def test_intraday_candles_can_be_refitted_at_each_step(tmp_path, refit, hours):
    settings = [*BOOSTED, f"walk_forward.refit={refit}", "model.features=market_data_prices"]
    run = whybt.backtest(
        data=as_frame(CANDLES), overrides=settings, start="2021-04-01", end="2021-04-02", out=tmp_path
    )
    models = run.ledger.read(StoredModel)
    assert np.diff([model.trained_until for model in models]).tolist() == [hours * HOUR] * (48 // hours - 1)
    assert all(model.trained_until == model.decides_from for model in models)


def test_a_stored_run_is_read_without_xgboost(run):
    program = f"""
import sys, whybt
run = whybt.Run({str(run.ledger.store.path.parent)!r})
str(run.explain(1))
assert not {{"pandas", "talib"}} & sys.modules.keys()
run.shap().importance(), run.explain(at="2021-05-05T04:00")
assert not {{"xgboost", "shap"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["random_forest", "lightgbm"])
def test_other_tree_models_run_from_their_example_configs(cli, name):
    as_frame(CANDLES).to_csv("ABCUSDT.csv")
    options = ["--set=walk_forward.train=2 months", "--start=2021-06-01", "--end=2021-06-02"]
    assert cli("backtest", EXAMPLES / f"{name}.toml", "--data=ABCUSDT.csv", *options, "--out=run").code == 0
    entry = json.loads(cli("explain", "run", 1, "--json").out)
    assert entry["shap"]["base_value"] + sum(entry["shap"]["categories"].values()) == pytest.approx(
        entry["score"], abs=1e-6
    )
    assert entry["what_if"]
    study = whybt.Run("run").shap()
    assert study.source.in_bulk
    assert study.values().loc[entry["decided_at"]].to_dict() == pytest.approx(
        entry["shap"]["values"], abs=1e-9
    )
    assert json.loads(cli("shap", "importance", "run", "--by=category", "--json").out)[0]["share"] >= 0.5


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("model.features=blockchain", "No feature has any value before 2021-05-01"),
        ("model.tune_on=2 days", "lengthen model.tune_on"),
    ],
)
def test_a_selection_with_nothing_to_go_on_is_refused(tmp_path, setting, cause):
    daily_table(CANDLES, ["TxCnt"])["2021-05-05":].to_csv(tmp_path / "late.csv")
    settings = [*BOOSTED, f"data.onchain={tmp_path / 'late.csv'}", setting]
    with pytest.raises(whybt.InputError, match=cause):
        whybt.backtest(data=as_frame(CANDLES), overrides=settings, start="2021-06", out=tmp_path)

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.tables import BOOSTED
from whybt.ledger.records import StoredModel
from whybt.signals.catalogue import FEATURES

FRAME = as_frame(random_candles(seed=3, count=1000, reversal=0.5))
HOSTILE = "</script><img src=x onerror=alert(1)>"


class Switching(whybt.Provider):
    """Leans on close_pct in models fitted before May, and on RSI_7 after. It explains one input at a time."""

    features = (
        "close_pct",
        "RSI_7",
        "high_lag1",
        whybt.feature(group=HOSTILE, window=1)(lambda frame: frame["low"]),
    )

    def fit(self, training):
        return Weighted(
            [-100, 0, 0, 0.001]
            if training.fitted_at < pd.Timestamp("2021-05").value // 10**6
            else [0, 0.1, 0, 0]
        )


class Weighted(whybt.Model):
    def __init__(self, weights):
        self.weights = np.array(weights)

    def score(self, inputs):
        return inputs @ self.weights


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    def made(overrides, **options):
        return whybt.backtest(data=FRAME, overrides=overrides, out=tmp_path_factory.mktemp("run"), **options)

    return {
        "boosted": made([*BOOSTED, "model.features=market_data,RSI_7"]),
        "linear": made([*QUICK, "model.alpha_max=0.001", "filter.edges=[]"]),
        "own": made(["walk_forward.train=1 month", "filter.edges=[]"], provider=Switching()),
    }


def folder(run):
    return run.ledger.store.path.parent


@pytest.mark.parametrize("name", ["boosted", "linear", "own"])
def test_values_equal_those_stored_with_the_trades(runs, name, monkeypatch):
    # Enough of a slow model's decisions that ten of them are trades.
    monkeypatch.setattr("whybt.research.importance.values._FEWEST_DECISIONS", 300)
    run, compared = runs[name], 0
    study = run.shap()
    values, subcategories = study.values(), study.values(by="subcategory")
    for trade in range(1, min(len(run.trades()), 30) + 1):
        entry = run.explain(trade).entry
        if entry["decided_at"] in values.index:
            for frame, key in ((values, "values"), (subcategories, "subcategories")):
                expected = dict.fromkeys(frame, 0.0) | entry["shap"][key]
                assert frame.loc[entry["decided_at"]].to_dict() == pytest.approx(expected, abs=1e-9)
            compared += 1
    assert compared >= 10
    assert len(values) == (300 if name == "own" else len(run.decisions()))


def test_a_slow_model_is_explained_on_ten_decisions_a_model(runs, monkeypatch):
    # Otherwise the least number, 30, would give the same count for three models.
    monkeypatch.setattr("whybt.research.importance.values._FEWEST_DECISIONS", 1)
    models = len(runs["own"].ledger.read(StoredModel))
    assert models == 3
    assert len(runs["own"].shap().values()) == 10 * models


def test_series_and_importance_equal_their_plain_definitions(runs):
    study = runs["boosted"].shap()
    assert study.outputs == ("score", "Uptrend", "Downtrend", "Stationary")
    pd.testing.assert_frame_equal(study.values(), study.values("Uptrend") - study.values("Downtrend"))
    sizes, series = study.values("Uptrend").abs(), study.series("Uptrend", top=4, days=5)
    assert list(series) == list(sizes.mean().nlargest(4).index)
    np.testing.assert_allclose(series.iloc[100], sizes[series.columns].iloc[71:101].mean())
    may = (
        study.values()
        .loc["2021-05"]
        .T.groupby(lambda name: FEATURES[name].subcategory)
        .sum()
        .abs()
        .mean(axis=1)
    )
    found = study.importance(by="subcategory", start="2021-05", end="2021-05")
    assert found["share"].to_dict() == pytest.approx((may / may.sum()).to_dict())
    assert found["share"].is_monotonic_decreasing
    assert study.top().query("output == 'Uptrend'")["feature"].tolist() == list(series)[:3]


def test_a_beeswarm_has_the_training_rows_of_that_dates_model(runs):
    study = runs["boosted"].shap()
    swarm = study.beeswarm("2021-05-12T09:30", "Downtrend", top=3)
    assert swarm["decided_at"].agg(["min", "max"]).dt.strftime("%F %H").tolist() == [
        "2021-04-12 00",
        "2021-05-09 20",
    ]
    sizes = swarm["shap"].abs().groupby(swarm["feature"], sort=False).mean()
    assert sizes.to_dict() == pytest.approx(
        study.model_importance("Downtrend").loc["2021-05-10 00:00"].nlargest(3).to_dict()
    )
    moves = study.beeswarm("2021-05-12").query("feature == 'close_pct'")
    np.testing.assert_allclose(
        moves["input"], FRAME["close"].pct_change()[moves["decided_at"] - pd.Timedelta(hours=4)]
    )
    assert study.beeswarm("2021-05-09T23:59")["decided_at"].max() < pd.Timestamp("2021-05-03", tz="UTC")


def test_drift_flags_the_one_model_that_changed_its_mind(runs):
    study = runs["own"].shap()
    drift = study.drift()
    assert drift["drifted"].to_dict() == {pd.Timestamp(f"2021-0{m}", tz="UTC"): m == 5 for m in (5, 6)}
    assert drift["overlap"].tolist() == [0, 1]
    periods = study.overlap().query("by == 'feature'").set_index(["first", "second"])["overlap"]
    assert periods["P1", "P3"] == 0


def test_overlap_between_classes_and_runs(runs):
    boosted, linear = runs["boosted"].shap(), runs["linear"].shap()
    found = boosted.overlap().set_index(["by", "between", "within", "first", "second"])["overlap"]
    rankings = (
        boosted.ranking(each, "subcategory", boosted.periods()["P2"]) for each in ("Uptrend", "Downtrend")
    )
    assert found["subcategory", "classes", "P2", "Uptrend", "Downtrend"] == whybt.rank_biased_overlap(
        *rankings
    )
    studies = [boosted, linear, runs["own"].shap()]
    between = whybt.overlap_between(studies, by="subcategory").to_numpy()
    rankings = [each.ranking("score", "subcategory") for each in studies]
    assert between[0, 1] == between[1, 0] == whybt.rank_biased_overlap(*rankings[:2])
    assert between[0, 0] == pytest.approx(1)
    assert 0 < between[1, 2] == between[2, 1] < 1


@pytest.mark.parametrize(
    "command", ["importance", "top", "series", "beeswarm --at=2021-05", "drift --threshold=1", "overlap"]
)
def test_each_command_prints_a_table_or_json(runs, cli, command):
    arguments = "shap", *command.split(), folder(runs["boosted"])
    rows, text = json.loads(cli(*arguments, "--json").out), cli(*arguments).out
    assert len(rows) > 2
    assert next(iter(rows[0])) in text or "beeswarm" in command
    assert len(text.splitlines()) > 3


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("importance --output=uptrend", "Did you mean 'Uptrend'"),
        ("importance --start=2030-01", "no decision in that range"),
        ("beeswarm --at=2021-01-05", "No model decided at 2021-01-05"),
        ("overlap --periods=0", "cannot be split"),
        ("dashboard --out=page.csv", "ends in .html"),
    ],
)
def test_bad_questions_get_their_cause(runs, cli, command, cause):
    code, _, err = cli("shap", *command.split(), folder(runs["boosted"]))
    assert code == 2
    assert cause in err


def test_a_run_without_features_or_with_untrusted_code_says_so(runs, cli, tmp_path):
    held = whybt.backtest(
        data=FRAME, overrides=["model.provider=buy_and_hold", "filter.edges=[]"], out=tmp_path
    )
    assert "no SHAP values" in cli("shap", "top", folder(held)).err
    assert "--trust-code" in cli("shap", "top", folder(runs["own"])).err


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs the chromium browser")
def test_a_click_on_the_series_opens_that_dates_beeswarm(runs, tmp_path):
    from playwright.sync_api import sync_playwright

    study, faults = runs["boosted"].shap(), []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(whybt.write_dashboard(study, tmp_path / "boosted.html").as_uri())
        page.wait_for_selector(".swarm .points")
        page.select_option("[name=output]", "Uptrend")
        x = page.evaluate(
            "axis = document.querySelector('.series')._fullLayout.xaxis, axis.d2p('2021-05-13')"
        )
        area, spot = page.locator(".series .nsewdrag"), {"x": x, "y": 100}
        area.hover(position=spot)
        page.wait_for_selector(".series .hoverlayer .legend")
        area.click(position=spot)
        page.wait_for_selector(".swarm:first-child:has-text('Model of 2021-05-10') .points")
        drawn = page.evaluate("document.querySelector('.swarm .js-plotly-plot').data[0].x")
        expected = study.beeswarm("2021-05-13", "Uptrend")["shap"]
        np.testing.assert_allclose(drawn, expected, atol=expected.abs().max() / 120)

        page.goto(whybt.write_dashboard(runs["own"].shap(), tmp_path / "own.html").as_uri())
        page.wait_for_selector(".swarm .points")
        page.select_option("[name=by]", "subcategory")
        page.wait_for_function(
            "name => document.querySelector('.series').textContent.includes(name)", arg=HOSTILE
        )
    assert not faults

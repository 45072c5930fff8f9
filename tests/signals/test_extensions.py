"""NOTEARS-MLP, lagged edges and the stationary features as strategies, on synthetic markets."""

from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import whybt
from tests.markets import as_frame, feature_rows, random_candles
from tests.runs import assert_adds_up, assert_bands_hold, assert_verifies, rehearsed
from whybt.engine.config import load_config
from whybt.engine.plan import Plan
from whybt.signals.catalogue import SETS
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.dag import fit_dag
from whybt.signals.dynotears import Dynotears
from whybt.signals.search import AlphaSearch

MARKET = as_frame(random_candles(seed=3, count=560, gaps=2, reversal=0.4))
SMALL = {
    "model": {
        "features": ["Open_rel", "Volume_rel", "RSI_7"],
        "trials": 2,
        "alpha_max": 0.03,
        "alpha_min": 0.01,
    },
    "walk_forward": {"train": "2 months", "validation": "1 week", "refit": "1 week"},
}
PROVIDERS = ["notears_mlp", "dynotears"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_it_trades_alike_in_replay_and_on_paper_and_is_explained(provider, tmp_path, cli):
    settings = SMALL | {"model.provider": provider}
    replay, paper = rehearsed(tmp_path, MARKET, overrides=settings)
    columns = ["decided_at", "score", "filter_open", "action", "model"]
    pd.testing.assert_frame_equal(replay.decisions()[columns], paper.decisions()[columns], check_exact=True)
    assert_adds_up(replay)
    assert_bands_hold(replay)
    assert_verifies(replay, refit=True)
    assert whybt.check(data=MARKET, overrides=settings)["faults"] == []
    assert f"{provider}, alpha" in " ".join(str(replay.explain(1)).split())
    graph = replay.graph("2021-03-25")
    assert set(graph.target) > {"target"}
    assert list(TopologicalSorter(graph.groupby("target").source.agg(set).to_dict()).static_order())
    assert "Open_rel" in cli("graph", tmp_path / "replay", "--at", "2021-03-25").out


@pytest.mark.parametrize("provider", PROVIDERS)
def test_it_can_be_the_graph_of_another_providers_filter(provider, tmp_path):
    settings = {
        "walk_forward": SMALL["walk_forward"],
        "model.provider": "buy_and_hold",
        "filter.edges": "+Open",
    }
    settings |= {
        "filter.graph": SMALL["model"] | {"provider": provider},
        "filter.min_stability": 0.5,
        "filter.bootstraps": 4,
    }
    run = whybt.backtest(data=MARKET, overrides=settings, out=tmp_path)
    [needed, *_] = [edge for edge in run.explain(1).entry["edges"] if edge["needed_by_filter"]]
    assert needed["source"].startswith("Open_rel")
    assert needed["stability"] == 1
    assert "target" in set(run.graph("2021-03-25").target)
    assert_verifies(run)


def test_a_lagged_models_values_by_lag_are_exact_and_add_up_to_the_trades():
    run = whybt.backtest(data=MARKET, overrides=SMALL | {"model.provider": "dynotears", "filter.edges": []})
    trade, lags = run.explain(1), run.lags(1).shap()
    assert lags.sum().to_dict() == pytest.approx(trade.entry["shap"]["values"], abs=1e-12)
    used = {f"{name}@{lag}" for name in lags for lag in range(3) if lags[name].iloc[lag]}
    assert used == set(run.graph(trade.entry["decided_at"]).query("target == 'target'").source)


def lagged_market(lag):
    """Each move takes back half of the one `lag` candles before the deciding candle."""
    candles, moves = random_candles(0, count=1500), np.random.default_rng(1).normal(0, 0.01, 1500)
    for row in range(lag + 1, len(moves)):
        moves[row] -= moves[row - 1 - lag] / 2
    close = 100 * np.exp(moves.cumsum())
    return replace(candles, open=close / np.exp(moves), high=close * 1.1, low=close / 1.1, close=close)


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_a_planted_lag_is_found(lag):
    model = {"provider": "dynotears", "lags": 3, "features": ["Open_rel", "Volume_rel"], "alpha_min": 0.1}
    plan = Plan.of(load_config(None, {"model": model, "walk_forward.train": "6 months"}))
    walk = plan.walk_forward(plan.table(lagged_market(lag)))
    edges = walk.fit(walk.earliest_start()).models.edges
    assert {name: weight > 0 for name, weight in edges.items() if weight} == {f"Open_rel@{lag}": True}


def test_lagged_weights_are_a_plain_l1_logistic_regression_on_shifted_columns():
    random = np.random.default_rng(0)
    series = pd.DataFrame(random.normal(size=(500, 2)), columns=["Open", "ATR"])
    shifted = pd.DataFrame({f"{name}@{lag}": series[name].shift(lag) for name in series for lag in range(3)})[
        2:
    ]
    labels = (shifted["ATR@2"] - shifted["Open@1"] / 2 + random.logistic(size=498) > 0).to_numpy()
    windows = np.array([series[row - 2 : row + 1] for row in range(2, 500)])
    [model] = Dynotears(list(series), AlphaSearch(), 2).solve(windows, labels, [0.06])
    standard = (shifted - shifted.mean()) / shifted.std(ddof=0)
    plain = LogisticRegression(
        l1_ratio=1, alpha=0.06 * 498 / 3, solver="saga", tol=1e-10, max_iter=10_000, random_state=0
    )
    plain.fit(standard, labels)
    assert model.edges() == pytest.approx(dict(zip(shifted, plain.coef_[0], strict=True)), abs=1e-6)
    np.testing.assert_allclose(model.score(windows), plain.decision_function(standard), atol=1e-5)
    found, terms = model.attribute(windows[0], None), standard.iloc[0] * plain.coef_[0]
    assert found.values == pytest.approx([terms.filter(like=name).sum() for name in series], abs=1e-5)
    assert model.attribute_all(windows, None)["score"][0] == pytest.approx(found.values)


def test_earlier_values_are_parents_and_never_children():
    first, second, earlier = np.random.default_rng(0).normal(size=(3, 5000))
    second = second + 0.8 * earlier
    rows = np.column_stack([first + 1.5 * second, second, earlier])
    np.testing.assert_allclose(
        fit_dag(rows.T @ rows / 5000, 0.03, nodes=2), [[0, 0], [1.5, 0], [0, 0.8]], atol=0.07
    )


@pytest.mark.parametrize(
    ("edges", "is_open"),
    [
        ("Open", True),
        ("Open@0", False),
        ("Open@1", True),
        ("+Open", False),
        ("-Open@1", True),
        ("ATR", False),
    ],
)
def test_a_filter_asks_for_one_lag_or_any_and_for_a_stationary_counterpart(edges, is_open):
    weights = {"Open@0": 0.0, "Open@1": -0.2, "ATR@0": 0.0, "ATR@1": 0.0}
    assert CausalFilter(edges=edges).is_open(weights) == is_open
    assert (
        CausalFilter(edges=edges).is_open({name.replace("@", "_rel@"): weights[name] for name in weights})
        == is_open
    )


def test_a_feature_that_the_model_has_does_not_mean_its_counterpart():
    assert not CausalFilter().is_open({"Open": 0.0, "Open_rel": 0.3})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["filter.edges=Open@1"], "has only Open. Lags are set by model.lags"),
        (["filter.edges=Open@3", "model.provider=dynotears"], "has only Open_rel@0, Open_rel@1, Open_rel@2"),
        (["filter.graph.provider=buy_and_hold"], "the models of buy_and_hold have no edges"),
        (["filter.graph.provider=dynotears", "filter.graph.lag=1"], "Did you mean 'lags'"),
        (["model.provider=dynotears", "model.features=all", "model.lags=9"], "the limit is 1,000"),
        (["filter.edges=auto,Open"], "takes no sign and no other edge"),
        (["filter.select_every=3"], "select_every would do nothing"),
        (["filter.edges=auto", "filter.select_on=6"], "no edge would ever be chosen"),
        (["filter.bootstraps=50"], "Set filter.min_stability"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(whybt.InputError, match=message):
        Plan.of(load_config(None, overrides))


def test_stationary_features_ignore_the_scale_and_are_ratios_of_the_plain_ones():
    candles = random_candles(0, count=300)
    candles = replace(candles, volume=np.where(np.arange(300) > 270, 0, candles.volume))
    plain = pd.DataFrame(feature_rows(candles), columns=SETS["open_filter"])
    ratios = pd.DataFrame(feature_rows(candles, ["stationary"]), columns=SETS["stationary"])[200:]
    scaled = replace(candles, **{name: 1024 * column for name, column in candles.columns.items()})
    np.testing.assert_allclose(feature_rows(scaled, ["stationary"])[200:], ratios, equal_nan=False)
    expected = {
        **{name: plain[name] / plain.Close - 1 for name in ("Open", "High", "Low", "EMA_50", "Bollinger_l")},
        **{name: plain[name] / plain.Close for name in ("MACD_Signal", "ATR")},
        "Close": plain.Close.pct_change(6),
        "Volume": (plain.Volume / plain.Volume.rolling(20).mean()).fillna(0),
        "OBV": (plain.OBV.diff(20) / plain.Volume.rolling(20).sum()).fillna(0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(ratios[f"{name}_rel"], values[200:], atol=1e-10)
    assert not set(ratios.filter(like="_rel")) & set(SETS["all"])


def test_the_stationary_set_is_one_setting_and_passes_every_check(tmp_path):
    settings = [
        "model.features=stationary",
        "model.trials=2",
        "model.alpha_min=0.01",
        "walk_forward.train=1 month",
    ]
    settings += ["walk_forward.validation=1 week", "walk_forward.refit=1 week"]
    # EMA_200 needs a longer market to forget where it began.
    assert whybt.check(data=as_frame(random_candles(0, count=4000)), overrides=settings)["faults"] == []
    run = whybt.backtest(data=MARKET, overrides=settings, start="2021-03-25", out=tmp_path)
    assert "it needs an edge from Open, and the model has Open_rel=" in run.explain(1).entry["edges_note"]
    assert_adds_up(run)
    assert_bands_hold(run)


@pytest.mark.parametrize("name", ["chosen_edge", "lagged_edges", "notears_mlp"])
def test_the_example_configs_run(name, cli):
    MARKET.to_csv("ABCUSDT_4h.csv")
    example = Path(__file__).parents[2] / "examples" / f"{name}.toml"
    spans = "--set=walk_forward.train=1 month", "--set=walk_forward.validation=1 week"
    assert cli("backtest", example, "--data=ABCUSDT_4h.csv", *spans, "--out=run").code == 0

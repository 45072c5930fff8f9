"""The real CausalNex, run beside our solver."""

import numpy as np
import pytest
from scipy.special import expit

import whybt
from tests.markets import as_frame, feature_rows, random_candles
from tests.runs import assert_adds_up
from whybt.signals import causalnex, notears
from whybt.signals.linear import standardise

NAMES, ALPHA = ("Open", "Close", "RSI_7", "Volume"), 0.01
CANDLES = random_candles(seed=1, count=1000, reversal=0.3)
SETTINGS = ["model.solver=causalnex", f"model.features={','.join(NAMES)}", "walk_forward.train=2 months"]


def test_it_predicts_as_causalnex_does_and_our_objective_is_no_higher():
    from causalnex.structure import DAGClassifier

    rows, labels = feature_rows(CANDLES, NAMES)[20:-1], CANDLES.rose(slice(20, None))
    [theirs], [ours] = (each.solve(NAMES, rows, labels, [ALPHA]) for each in (causalnex, notears))
    direct = DAGClassifier(alpha=ALPHA).fit(standardise(rows)[0], labels.astype(int))
    assert expit(theirs.score(rows)) == pytest.approx(
        direct.predict_proba(standardise(rows)[0])[:, 1], abs=1e-5
    )

    def objective(model):
        scores = model.score(rows)
        return (np.logaddexp(0, scores) - labels * scores).mean() + ALPHA / 5 * np.abs(model.weights).sum()

    assert objective(ours) <= objective(theirs) < objective(ours) + 0.002
    assert theirs.weights.all()


def test_a_run_uses_its_graph_with_the_threshold(tmp_path):
    overrides = [
        *SETTINGS,
        "model.alpha_min=0.01",
        "model.alpha_max=0.01",
        "filter.edge_threshold=0.02",
        "filter.edges=RSI_7",
    ]
    run = whybt.backtest(data=as_frame(CANDLES), overrides=overrides, start="2021-06", out=tmp_path)
    assert_adds_up(run)
    assert all(run.months().weights[0].values())
    graph = run.graph("2021-06")
    assert graph.weight.abs().min() > 0.02
    assert set(graph.target) > {"target"}


def test_it_needs_a_threshold_and_is_never_substituted(monkeypatch):
    with pytest.raises(whybt.InputError, match=r"Set filter\.edge_threshold"):
        whybt.load_config(None, SETTINGS)
    monkeypatch.setattr(causalnex, "find_spec", lambda name: name != "causalnex")
    with pytest.raises(whybt.InputError, match=r"no other solver stands in.*pip install"):
        whybt.backtest(data=as_frame(CANDLES), overrides=[*SETTINGS, "filter.edge_threshold=0.1"])

"""On synthetic markets."""

import numpy as np
import pytest

import whybt
from tests.markets import as_frame, random_candles
from tests.runs import assert_verifies
from whybt.engine.config import load_config
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.research.walks import Walk
from whybt.signals import notears
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.gate import CHOICE, STABILITY, Gate
from whybt.signals.selection import MonthTrial, chosen
from whybt.signals.stability import Bootstrap

CANDLES = random_candles(seed=5, count=1300, reversal=0.4)
SETTINGS = {
    "model": {"features": ["Open_rel", "Volume_rel", "High_rel"], "alpha_max": 0.002, "alpha_min": 0.002},
    "walk_forward.train": "1 month",
    "filter.edges": "Volume_rel",
}


def plan_of(**causal_filter):
    return Plan.of(load_config(None, SETTINGS, {"filter": causal_filter}))


def test_samples_are_seeded_circular_blocks():
    samples = np.array(list(Bootstrap(400, 10, 0, 0).samples(95)))
    assert samples.shape == (400, 95)
    assert (np.delete(np.diff(samples) % 95, np.s_[9::10], axis=1) == 1).all()
    assert np.bincount(samples.ravel()) == pytest.approx(400, rel=0.2)
    assert (next(Bootstrap(2, 10, 0, 0).samples(95)) == samples[0]).all()
    assert (next(Bootstrap(2, 10, 1, 0).samples(95)) != samples[0]).any()
    with pytest.raises(whybt.InputError, match="Set it to 23 or less"):
        next(Bootstrap(2, 42, 0, 0).samples(95))


def test_stability_is_the_share_of_plain_refits_that_keep_the_sign():
    plan = plan_of(min_stability=0.0, bootstraps=30, edge_threshold=0.01)
    walk = plan.walk_forward(plan.table(CANDLES))
    fit = walk.fit(walk.earliest_start())
    rows, gate = CANDLES.settled_in(fit.window), fit.models.gate(plan.config.filter)
    inputs, labels, names = walk.table.values[rows], CANDLES.rose(rows), walk.table.features.names
    samples = Bootstrap(30, 42, 0, 0).samples(len(labels))
    refits = [notears.solve(names, inputs[each], labels[each], [0.002])[0].edges() for each in samples]
    assert gate.stability == {
        name: np.mean([abs(each[name]) > 0.01 and (each[name] > 0) == (weight > 0) for each in refits])
        for name, weight in gate.existing.items()
    }
    assert gate.stability["Open_rel"] == 1 > min(gate.stability.values())


def test_a_filter_can_require_it_and_trades_show_it(tmp_path, cli):
    walk = Walk.of(plan_of(), History("A/B", CANDLES, "", 0))
    shares = [gate.stability["Volume_rel"] for gate in walk.gates(plan_of(min_stability=0.0, bootstraps=20))]
    assert walk.filter_open(plan_of()).all()
    assert min(shares) < max(shares)
    strict = {"filter": {"min_stability": max(shares), "bootstraps": 20}}
    run = whybt.backtest(data=as_frame(CANDLES), overrides=SETTINGS | strict, out=tmp_path)
    assert run.months().filter_open.tolist() == [share == max(shares) for share in shares]
    assert run.decisions().filter_open.tolist() == walk.filter_open(plan_of(**strict["filter"])).tolist()
    trade = run.explain(1)
    assert trade.edges().set_index("source").stability["Volume_rel"] == max(shares)
    assert f"that is kept in at least {max(shares):.0%} of bootstrap refits" in " ".join(str(trade).split())
    assert "(kept in 100%)" in cli("graph", tmp_path, "--at", "2021-05").out
    assert_verifies(run, refit=True)
    level = run.explain(at=run.months().month[np.argmin(shares)]).entry["what_if"]["rule_level"]
    assert level["weights"]["Volume_rel"] != 0
    assert (level["min_stability"], level["stability"]) == (max(shares), {"Volume_rel": min(shares)})


@pytest.mark.parametrize(("least", "words"), [(0.0, "It existed in 3,"), (0.8, "It was stable in 3,")])
def test_a_choice_says_which_months_it_counted(least, words):
    settings = CausalFilter(edges="auto", select_after=2, min_stability=least)
    trials = [MonthTrial(0, gain, ["Open"] * (gain > 0)) for gain in (0.1, 0.2, 0.3, -0.1)]
    facts = {CHOICE: chosen(settings, 0, trials), STABILITY: {"Open": 0.9}}
    assert words in Gate(settings, {"Open": 0.2}, facts).describe()


def test_a_users_causal_provider_must_be_able_to_refit():
    class Own(whybt.Provider):
        features, causal = ("Open",), True

        def fit(self, training):
            raise AssertionError

    with pytest.raises(whybt.InputError, match=r"needs Own\.refit"):
        Plan.of(load_config(None, "filter.min_stability=0.5"), Own())

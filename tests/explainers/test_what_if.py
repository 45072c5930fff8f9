import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.markets import candles_at, feature_rows, random_candles
from whybt.explainers.hooks import Case, ExplainSettings, Hooks
from whybt.ledger.records import StoredModel
from whybt.market.times import Period, parse_period
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.fitted import Fitted
from whybt.signals.linear import LinearModel, standardise
from whybt.signals.panel import Models
from whybt.signals.provider import Model
from whybt.signals.table import FeatureTable, Layout
from whybt.signals.thresholds import RuleSettings

FEATURES = FeatureSet(OPEN_FILTER_FEATURES)


def what_if(candles, model, features=FEATURES, **rule):
    explainers = {"what_if": ExplainSettings().explainers()["what_if"]}
    hooks = Hooks(explainers, features, CausalFilter(edges=()), RuleSettings(**rule))
    models, cases = (
        Models(Fitted(model, Layout(features.names), "log-odds", 1)),
        [Case(candles.last_close_time, "signal")],
    )
    [[outcome]] = hooks.explain(FeatureTable.of(features, candles), models, Period(0, 1), cases)
    return json.loads(outcome.content)


def signal_from_scratch(candles, model, close):
    changed = {name: column.copy() for name, column in candles.columns.items()}
    changed["close"][-1] = close
    changed["high"][-1], changed["low"][-1] = max(candles.high[-1], close), min(candles.low[-1], close)
    return model.score(feature_rows(replace(candles, **changed))[-1:])[0] > 0


def assert_edges_flip(candles, model, found, margin):
    up = found["signal"] == "up"
    assert signal_from_scratch(candles, model, found["close"]) == up
    for outward, edge, again in zip((-1, 1), found["close_band"], found["same_again"], strict=True):
        if edge is None:
            assert signal_from_scratch(candles, model, found["close"] * (1 + 0.2 * outward)) == up
            continue
        # Stay inside the band, and short of where the signal comes back, however near those are.
        inward = min(margin * edge, abs(edge - found["close"]))
        beyond = min(margin * edge, abs(again - edge) / 2 if again else np.inf)
        assert signal_from_scratch(candles, model, edge - outward * inward) == up
        assert signal_from_scratch(candles, model, edge + outward * beyond) != up
        assert again is None or signal_from_scratch(candles, model, again) == up


def assert_no_flip_inside(candles, model, found):
    close = found["close"]
    low, high = found["close_band"][0] or 0.8 * close, found["close_band"][1] or 1.2 * close
    closes = np.append(
        np.linspace(low, high, 2000), np.clip(close * np.linspace(0.98, 1.02, 2000), low, high)
    )
    copies = candles[np.full(len(closes), -1)]
    others = replace(
        copies, close=closes, high=np.maximum(copies.high, closes), low=np.minimum(copies.low, closes)
    )
    scores = model.score(FeatureStream(FEATURES).peek(candles[:-1], others, FEATURES.names))
    assert ((scores > 0) == (found["signal"] == "up")).all()


def test_bands_of_real_trades(btc_run, btc):
    recall = btc_run.recall
    models = {stored.hash: recall.models(stored).signal for stored in btc_run.ledger.read(StoredModel)}
    trades = btc_run.trades()
    unusual = trades.what_if.map(lambda found: any(found["same_again"]) or all(found["close_band"]))
    assert unusual.any()
    for trade in trades[unusual | (trades.id % 10 == 1)].itertuples():
        known = btc[: btc.closed_by(parse_period(trade.decided_at).start)]
        model = models[trade.model["hash"]]
        for margin in (1e-4, 2e-7):
            assert_edges_flip(known, model, trade.what_if, margin)
        assert_no_flip_inside(known, model, trade.what_if)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from([0.0005, 0.01, 0.05]), st.sampled_from([1e-6, 1e4]))
def test_bands_of_models_that_are_far_from_monotonic(seed, volatility, price):
    candles, random = (
        random_candles(seed, count=300, volatility=volatility, price=price),
        np.random.default_rng(seed),
    )
    rows = feature_rows(candles)[200:]
    _, mean, scale = standardise(rows)
    model = LinearModel(FEATURES.names, mean, scale, random.normal(size=20), 0.0)
    model = replace(model, intercept=random.normal(0, 0.1) - model.score(rows[-1:])[0])
    found = what_if(candles, model)
    assert_edges_flip(candles, model, found, 2e-7)
    assert_no_flip_inside(candles, model, found)


class Dip(Model):
    """Down only within 0.02% of a close of `centre`."""

    def __init__(self, centre):
        self.centre = centre

    def score(self, rows):
        return np.abs(rows[:, 0] / self.centre - 1) - 0.0002


@pytest.mark.parametrize("offset", [0.003, 0.047, 0.12, 0.19])
def test_a_narrow_flip_between_two_samples_is_found(offset):
    candles = random_candles(0, count=10)
    centre = candles.close[-1] * (1 + offset)
    found = what_if(candles, Dip(centre), FeatureSet(["Close"]))
    assert found["close_band"] == [None, pytest.approx(centre * 0.9998, rel=1e-6)]
    assert found["same_again"] == [None, pytest.approx(centre * 1.0002, rel=1e-6)]


class Slope(Model):
    """A probability of 0.5 at a close of 100, which the log-odds follow one for one in percent."""

    def score(self, rows):
        return rows[:, 0] - 100


@pytest.mark.parametrize(
    ("close", "signal", "band"),
    [
        (101, "up", [100.405465, None]),
        (100, "neutral", [99.152702, 100.405465]),
        (98, "down", [None, 99.152702]),
    ],
)
def test_the_band_follows_the_rules_thresholds(close, signal, band):
    found = what_if(candles_at([100, close]), Slope(), FeatureSet(["Close"]), entry=0.6, exit=0.3)
    assert (found["signal"], found["close_band"]) == (
        signal,
        [each and pytest.approx(each, rel=1e-6) for each in band],
    )


def test_a_filter_exit_says_that_the_band_did_not_decide(btc_run):
    trade = btc_run.trades().query("reason == 'filter_closed'").iloc[0]
    assert trade.what_if["signal_decided"] is False
    assert trade.what_if["rule_level"] == {"edge_threshold": 0.0, "weights": {"Open": 0.0}}
    story = " ".join(str(btc_run.explain(trade.id)).split())
    assert "The model did not decide this" in story
    assert "would not have sold" not in story

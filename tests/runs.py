"""Checks that any provider's run must pass."""

from dataclasses import replace

import pytest

import whybt
from whybt.ledger.records import StoredModel
from whybt.market.times import parse_period
from whybt.signals.table import FeatureTable
from whybt.signals.thresholds import Thresholds


def rehearsed(folder, data, **options):
    """A replay, and a rehearsal of the same."""
    runs = (
        whybt.backtest(data=data, out=folder / "replay", **options),
        whybt.paper(rehearse=data, out=folder / "paper", **options),
    )
    for run in runs:
        assert_verifies(run)
    return runs


def assert_verifies(run, **options):
    assert whybt.verify(str(run.ledger.store), **options)["mismatches"] == []


def assert_adds_up(run):
    assert_verifies(run)
    trades = run.trades()
    assert len(trades) > 1
    for trade in trades.itertuples():
        assert not trade.failed
        for parts in ("values", "groups"):
            assert trade.shap["base_value"] + sum(trade.shap[parts].values()) == pytest.approx(
                trade.score, abs=1e-9
            )


def assert_bands_hold(run):
    """Each edge of each band, with all features computed again from the first candle."""
    recall, edges = run.recall, 0
    models = {each.hash: recall.models(each).signal for each in run.ledger.read(StoredModel)}
    for trade in run.trades().itertuples():
        known, model = (
            recall.table.candles.known_at(parse_period(trade.decided_at).start),
            models[trade.model["hash"]],
        )

        def signal(close, known=known, model=model, trade=trade):
            last = known[-1:]
            last = replace(
                last, close=last.close * 0 + close, high=last.high.clip(close), low=last.low.clip(0, close)
            )
            table = FeatureTable.of(recall.table.features, known[:-1].followed_by(last))
            [score] = model.score(table.inputs(model.layout, slice(len(known) - 1, len(known))))
            return Thresholds(**trade.model["thresholds"]).direction(score)

        assert signal(trade.close) == trade.signal == trade.what_if["signal"]
        for outward, edge, again in zip(
            (-1, 1), trade.what_if["close_band"], trade.what_if["same_again"], strict=True
        ):
            if edge:
                edges += 1
                assert signal(edge) == trade.signal
                assert signal(edge + outward * min(2e-7 * edge, abs((again or 0) - edge) / 2)) != trade.signal
    assert edges

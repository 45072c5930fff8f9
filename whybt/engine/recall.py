"""Answers that are computed on demand from a ledger's candles and models."""

from typing import Any

import numpy as np

from whybt.engine.journal import Explanations, restore, stored_config
from whybt.errors import InputError
from whybt.ledger.entries import Entry, model_entry, trade_entries, untraded_entry
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Order, StoredModel
from whybt.ledger.schema import TABLES
from whybt.market.times import Period, readable
from whybt.signals.features import FeatureSet
from whybt.signals.notears import feature_graph

TARGET = "target"


def entry_at(ledger: Ledger, when: Period) -> Entry:
    """The decision at `when` with its explanations: the stored ones if it traded, or else fresh ones."""
    decision = _decision_at(ledger, when)
    for order in ledger.read(Order, decided_at=decision.decided_at):
        for trade in trade_entries(ledger, order_id=order.id):
            return trade
    model = restore(ledger.read(StoredModel, id=decision.model_id)[0])
    explanations = Explanations(stored_config(ledger)).of(decision, model, ledger.candles())
    return untraded_entry(ledger, decision, explanations)


def graph_at(ledger: Ledger, when: Period) -> dict[str, Any]:
    """The whole causal graph of the model that decided at `when`."""
    [stored] = ledger.read(StoredModel, id=_decision_at(ledger, when).model_id)
    model, candles = restore(stored), ledger.candles()
    if not model.features:
        raise InputError("This run's model has no features, so it has no causal graph.")
    fitted = candles.settled_in(Period(stored.trained_from, stored.trained_until))
    among_features = feature_graph(FeatureSet(model.features).table(candles)[fitted], stored.alpha)
    weights, targets = np.column_stack([model.weights, among_features]), (TARGET, *model.features)
    exists = stored_config(ledger).filter.existing
    edges = [
        {"source": source, "target": target, "weight": weight}
        for target, column in zip(targets, weights.T.tolist(), strict=True)
        for source, weight in exists(dict(zip(model.features, column, strict=True))).items()
    ]
    market = ledger.market
    return {
        "symbol": market.symbol,
        "synthetic": market.synthetic,
        "model": model_entry(stored),
        "edges": edges,
    }


def _decision_at(ledger: Ledger, when: Period) -> Decision:
    """The first decision in a month or a day; for an instant, the last one made by then."""
    trading, decided_at = ledger.trading(), TABLES[Decision].c.decided_at
    found = ledger.first(Decision, decided_at >= when.start, decided_at < when.end)
    if not found and when.start < trading.end + (
        0 if ledger.market.trades_until else ledger.market.timeframe
    ):
        found = ledger.first(Decision, decided_at <= when.start, newest=True)
    if not found:
        raise InputError(
            f"This run made no decision at {readable(when.start)}. "
            f"It covers {readable(trading.start)} up to {readable(trading.end)} UTC."
        )
    return found

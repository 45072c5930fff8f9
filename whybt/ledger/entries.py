"""Trades and decisions as users see them: joined records in plain JSON values."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Fill, Order, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.times import iso

Entry = dict[str, Any]


def trade_entries(ledger: Ledger, **fill_fields: object) -> list[Entry]:
    """Every trade, or those whose fill has the given field values."""
    fills = ledger.read(Fill, **fill_fields)
    if not fills:
        return []
    order_ids = TABLES[Order].c.id.between(fills[0].order_id, fills[-1].order_id)
    orders = {order.id: order for order in ledger.read(Order, order_ids)}
    span = orders[fills[0].order_id].decided_at, orders[fills[-1].order_id].decided_at
    decided = TABLES[Decision].c
    traded = ledger.read(Decision, decided.decided_at.between(*span), decided.action != "hold")
    decisions = {decision.decided_at: decision for decision in traded}
    explanations = defaultdict(list)
    for each in ledger.read(Explanation, TABLES[Explanation].c.decided_at.between(*span)):
        explanations[each.decided_at].append(each)
    used = TABLES[StoredModel].c.id.between(traded[0].model_id, traded[-1].model_id)
    models = {model.id: model_entry(model) for model in ledger.read(StoredModel, used)}

    entries = []
    for fill in fills:
        order = orders[fill.order_id]
        decision = decisions[order.decided_at]
        entries.append(
            {"id": fill.id, **_decision_fields(ledger, decision), "filled_at": iso(fill.filled_at)}
            | {"side": order.side, "fee_currency": fill.fee_currency}
            | {name: float(getattr(fill, name)) for name in _AMOUNTS}
            | {"client_id": order.client_id, "receipt": fill.receipt and json.loads(fill.receipt)}
            | {"model": models[decision.model_id]}
            | _explanation_fields(explanations[decision.decided_at])
        )
    return entries


def decision_entries(ledger: Ledger) -> Iterator[Entry]:
    # Read first, since a running bot may add a model and its decision in between.
    decisions = ledger.read(Decision)
    hashes = {model.id: model.hash for model in ledger.read(StoredModel)}
    for decision in decisions:
        yield _decision_fields(ledger, decision) | {"model": hashes[decision.model_id]}


def untraded_entry(ledger: Ledger, decision: Decision, explanations: Iterable[Explanation]) -> Entry:
    """A decision that led to no fill. `unfilled` is the cause if it did place an order."""
    orders = ledger.read(Order, decided_at=decision.decided_at)
    causes = [each.cause for order in orders[-1:] for each in ledger.read(Unfilled, order_id=order.id)]
    [model] = ledger.read(StoredModel, id=decision.model_id)
    return (
        _decision_fields(ledger, decision)
        | {"unfilled": causes[0] if causes else "pending" if orders else None, "model": model_entry(model)}
        | _explanation_fields(explanations)
    )


def reason_counts(ledger: Ledger) -> dict[str, Entry]:
    """How many decisions had each reason, and when the first was."""
    decided = TABLES[Decision].c
    query = sa.select(decided.reason, sa.func.count(), sa.func.min(decided.decided_at)).group_by(
        decided.reason
    )
    return {
        reason: {"count": count, "first": iso(first)} for reason, count, first in sorted(ledger.fetch(query))
    }


def model_entry(model: StoredModel) -> Entry:
    return {
        "hash": model.hash,
        "trained_from": iso(model.trained_from),
        "trained_until": iso(model.trained_until),
        "rows": model.rows,
        "alpha": model.alpha,
    }


_AMOUNTS = ("price", "quantity", "value", "fee", "other_fees", "cash_after", "position_after")


def _decision_fields(ledger: Ledger, decision: Decision) -> Entry:
    return {
        "symbol": decision.symbol,
        "synthetic": ledger.market.synthetic,
        "decided_at": iso(decision.decided_at),
        "action": decision.action,
        "reason": decision.reason,
        "score": decision.score,
        "filter_open": decision.filter_open,
        "account_value": decision.value,
    }


def _explanation_fields(explanations: Iterable[Explanation]) -> Entry:
    answers, failed = {}, {}
    for each in explanations:
        if each.content is None:
            failed[each.name] = each.error
        else:
            answers[each.name] = json.loads(each.content)
    edges = answers.pop("edges", {})
    return {
        "shap": answers.pop("shap", None),
        "what_if": answers.pop("what_if", None),
        "edges": edges.get("edges"),
        "edges_note": edges.get("note"),
        "custom": answers,
        "failed": failed,
    }

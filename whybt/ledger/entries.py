"""Trades and decisions as users see them: joined records in plain JSON values."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Fill, Order, Record, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.times import iso
from whybt.signals.thresholds import Thresholds

Entry = dict[str, Any]

_TRADES_AT_ONCE = 500


def trade_entries(ledger: Ledger, **fill_fields: object) -> list[Entry]:
    """Every trade, or those whose fill has the given field values."""
    return list(each_trade(ledger, **fill_fields))


def each_trade(ledger: Ledger, **fill_fields: object) -> Iterator[Entry]:
    """The same in order of id, with only a few hundred explanations in memory at a time."""

    def of_symbol(view: Ledger) -> Iterator[Entry]:
        for fills in batched(view.read(Fill, **fill_fields), _TRADES_AT_ONCE, strict=False):
            yield from _trades(view, fills)

    return heapq.merge(*map(of_symbol, ledger.by_symbol()), key=itemgetter("id"))


def _trades(ledger: Ledger, fills: Sequence[Fill]) -> Iterator[Entry]:
    orders = {order.id: order for order in _spanning(ledger, Order, "id", [each.order_id for each in fills])}
    times = [order.decided_at for order in orders.values()]
    traded = _spanning(ledger, Decision, "decided_at", times, TABLES[Decision].c.action != "hold")
    decisions, explanations = {decision.decided_at: decision for decision in traded}, defaultdict(list)
    for each in _spanning(ledger, Explanation, "decided_at", times):
        explanations[each.decided_at].append(each)
    models = _models(_spanning(ledger, StoredModel, "id", [each.model_id or 0 for each in traded]))
    for fill in fills:
        order = orders[fill.order_id]
        decision = decisions[order.decided_at]
        model = models[decision.model_id]
        yield (
            {"id": fill.id, **_decision_fields(ledger, decision, model), "filled_at": iso(fill.filled_at)}
            | {"side": fill.side, "fee_currency": fill.fee_currency}
            | {name: float(getattr(fill, name)) for name in _AMOUNTS}
            | {
                "order_id": order.id,
                "order_kind": order.kind,
                "order_price": order.price and float(order.price),
            }
            | {"parent_order_id": order.parent_id, "client_id": order.client_id}
            | {"receipt": fill.receipt and json.loads(fill.receipt), "model": model}
            | _explanation_fields(explanations[decision.decided_at])
        )


def decision_entries(ledger: Ledger) -> Iterator[Entry]:
    def of_symbol(view: Ledger) -> Iterator[Entry]:
        models = _models(())
        for decision in view.in_order(Decision):
            assert isinstance(decision, Decision)
            if decision.model_id not in models:
                # A running bot may have added it since the last reading.
                models = _models(view.read(StoredModel))
            model = models[decision.model_id]
            yield _decision_fields(view, decision, model) | {"model": model and model["hash"]}

    return heapq.merge(*map(of_symbol, ledger.by_symbol()), key=itemgetter("decided_at"))


def untraded_entry(ledger: Ledger, decision: Decision, explanations: Iterable[Explanation]) -> Entry:
    """A decision that led to no fill. `unfilled` is the cause if it did place an order."""
    orders = ledger.read(Order, decided_at=decision.decided_at)
    causes = [each.cause for order in orders[-1:] for each in ledger.read(Unfilled, order_id=order.id)]
    model = _models(ledger.read(StoredModel, id=decision.model_id or 0))[decision.model_id]
    return (
        _decision_fields(ledger, decision, model)
        | {"unfilled": causes[0] if causes else "pending" if orders else None, "model": model}
        | _explanation_fields(explanations)
    )


def reason_counts(ledger: Ledger) -> dict[str, Entry]:
    """How many decisions had each reason, and when the first was."""
    decided = TABLES[Decision].c
    query = (
        sa.select(decided.reason, sa.func.count(), sa.func.min(decided.decided_at))
        .where(ledger.scope(Decision))
        .group_by(decided.reason)
    )
    return {
        reason: {"count": count, "first": iso(first)} for reason, count, first in sorted(ledger.fetch(query))
    }


def model_entry(model: StoredModel) -> Entry:
    return {
        **json.loads(model.details),
        "hash": model.hash,
        "trained_from": iso(model.trained_from),
        "trained_until": iso(model.trained_until),
        "rows": model.rows,
    }


_AMOUNTS = ("price", "quantity", "value", "fee", "other_fees", "cash_after", "position_after")


def _spanning[R: Record](
    ledger: Ledger, kind: type[R], name: str, values: list[int], *where: sa.ColumnElement[bool]
) -> list[R]:
    # The symbol lets the database use its index.
    within = TABLES[kind].c[name].between(min(values), max(values))
    return ledger.read(kind, within, *where, symbol=ledger.market.symbol)


def _models(stored: Iterable[StoredModel]) -> dict[int | None, Entry | None]:
    return {None: None, **{model.id: model_entry(model) for model in stored}}


def _decision_fields(ledger: Ledger, decision: Decision, model: Entry | None) -> Entry:
    score = decision.score
    return {
        "symbol": decision.symbol,
        "synthetic": ledger.market.synthetic,
        "decided_at": iso(decision.decided_at),
        "action": decision.action,
        "reason": decision.reason,
        "score": score,
        "signal": Thresholds(**model["thresholds"]).direction(score) if model and score is not None else None,
        "filter_open": decision.filter_open,
        "close": decision.close,
        "account_value": decision.value,
        "level": decision.level,
        "volatility": decision.volatility,
        "share": decision.share,
    }


def _explanation_fields(explanations: Iterable[Explanation]) -> Entry:
    answers, failed = {}, {}
    for each in explanations:
        if each.content is None:
            failed[each.name] = each.error
        else:
            answers[each.name] = json.loads(each.content)
    edges = answers.pop("edges", {})
    if "counterfactual" in answers and "what_if" in answers:
        answers["what_if"]["counterfactual"] = answers.pop("counterfactual")
    return {
        "shap": answers.pop("shap", None),
        "what_if": answers.pop("what_if", None),
        "edges": edges.get("edges"),
        "edges_note": edges.get("note"),
        "custom": answers,
        "failed": failed,
    }

"""One symbol's candles, trade log and blocked signals, and each trade with its story and orders."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whybt.engine.journal import stored_gate
from whybt.engine.recall import Recall
from whybt.ledger.entries import Entry, model_entry, trade_entries
from whybt.ledger.records import Decision, Order, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.times import iso
from whybt.reasons import SIGNAL_REASONS
from whybt.reports import reasons, story
from whybt.reports.explorer.trips import RoundTrip, round_trips
from whybt.signals.thresholds import Thresholds

# Trades are packed in batches, and the page unpacks only the batch that it shows.
BATCH = 50
_CANDLES_BEFORE = 60
_FILL_FIELDS = ("id", "filled_at", "price", "quantity", "value", "fee", "fee_currency")


class Trading:
    def __init__(self, recall: Recall) -> None:
        self.recall, self.ledger = recall, recall.ledger
        self.own_strategy = self.ledger.header.mode == "plugin"
        # In this order, each covers the one before even while a paper run is writing.
        self._last = self.ledger.first(Decision, newest=True)
        self.trades = trade_entries(self.ledger)
        self.trips = list(round_trips(self.trades, any_orders=self.own_strategy))

    @cached_property
    def models(self) -> dict[int, StoredModel]:
        return {model.id: model for model in self.ledger.read(StoredModel)}

    @property
    def unit(self) -> str | None:
        """Of the scores."""
        return next((model_entry(model)["unit"] for model in self.models.values()), None)

    def market(self) -> dict[str, Any]:
        untraded, ledger, causal_filter = list(self._untraded()), self.ledger, self.recall.config.filter
        candles = ledger.candles()
        candles = candles[max(candles.closed_by(ledger.market.trades_from) - _CANDLES_BEFORE, 0) :]
        return {
            "timeframe": candles.timeframe,
            "steps": np.diff(candles.time, prepend=0),
            **{name: getattr(candles, name) for name in ("open", "high", "low", "close")},
            "filter": self._open_spans() if causal_filter.edges else None,
            "features": {name: each._asdict() for name, each in ledger.features().items()},
            "models": {number: self._about(model) for number, model in self.models.items()},
            "batch": BATCH,
            "trades": _columns([self._row(trade) for trade in self.trades]),
            "untraded": _columns(untraded),
        }

    def batch(self, number: int) -> list[dict[str, Any]]:
        return [
            {
                "entry": trade,
                "headline": story.headline(trade),
                "passages": story.passages(trade),
                "model": self._model_ids.get(_identity(trade["model"])),
                "orders": self._orders[trade["decided_at"]],
                "trip": (trip := self._trip_of.get(trade["id"]))
                and {
                    "first": trip.first["id"],
                    "last": trip.last["id"],
                    "profit": trip.profit,
                    "gain": trip.gain,
                },
            }
            for trade in self.trades[number * BATCH : (number + 1) * BATCH]
        ]

    def _row(self, trade: Entry) -> dict[str, Any]:
        trip = self._trip_of.get(trade["id"])
        own_order = self.own_strategy and f"own {trade['order_kind']} order"
        return {key: trade[key] for key in ("id", "filled_at", "side", "price", "value", "score")} | {
            "reason": own_order or trade["reason"].replace("_", " "),
            "signal": reasons.strength(trade),
            "driver": story.main_driver(trade),
            "gain": trip.gain if trip and trip.last is trade else None,
        }

    def _about(self, model: StoredModel) -> dict[str, Any]:
        gate = stored_gate(self.recall.config, model)
        return {
            "from": model.decides_from,
            "text": story.about_model(model_entry(model)),
            "causal": bool(gate.weights),
            "edges": gate.existing,
            "stability": gate.stability,
            "needed": gate.sources,
            "filter": gate.describe() if gate.weights and gate.settings.edges else None,
        }

    def _open_spans(self) -> list[list[int]]:
        """A decision's filter holds until the next decision."""
        times, is_open = self.ledger.columns(Decision, "decided_at", "filter_open")
        ends = np.append(times, times[-1:] + self.ledger.market.timeframe)
        return list(
            ends[np.flatnonzero(np.diff(is_open, prepend=False, append=False))].reshape(-1, 2).tolist()
        )

    def _untraded(self) -> Iterator[dict[str, Any]]:
        """Signals that would have changed the position but for a rule, and orders that did not fill."""
        decided = TABLES[Decision].c
        decisions = self.ledger.read(
            Decision,
            decided.reason.not_in(SIGNAL_REASONS) | (decided.action != "hold"),
            decided.decided_at <= (self._last.decided_at if self._last else 0),
        )
        models = {number: model_entry(model) for number, model in self.models.items()}
        fill_times = sorted((trade["filled_at"], trade["id"], self._is_long(trade)) for trade in self.trades)
        for decision in decisions:
            at, model = iso(decision.decided_at), models.get(decision.model_id or 0)
            orders, score = self._orders.get(at, []), decision.score
            signal = (
                Thresholds(**model["thresholds"]).direction(score) if model and score is not None else None
            )
            if unfilled := [order for order in orders if _fell_through(order)]:
                side, cause = unfilled[0]["side"], unfilled[0]["outcome"]
                causes = ", ".join(dict.fromkeys(order["outcome"] for order in unfilled))
                reason = f"{f'{len(unfilled)} orders' if unfilled[1:] else 'order'} not filled: {causes}"
                decision = decision._replace(action=side)
            elif decision.action != "hold":
                continue
            else:
                before = bisect_right(fill_times, at, key=lambda fill: fill[0])
                if signal != ("down" if before and fill_times[before - 1][2] else "up"):
                    continue
                if self.own_strategy and (decision.filter_open or signal == "down"):
                    continue
                side = "buy" if signal == "up" else "sell"
                cause, reason = None, "filter_closed" if self.own_strategy else decision.reason
            entry = decision._asdict() | {"model": model, "signal": signal, "unfilled": cause}
            yield {
                "at": at,
                "side": side,
                "price": decision.close,
                "score": score,
                "signal": reasons.strength(entry),
                "reason": reason.replace("_", " "),
                "why": reasons.why(entry),
                "model": decision.model_id,
                "orders": orders,
            }

    def _is_long(self, trade: Entry) -> bool:
        return bool(trade["position_after"] > 0 if self.own_strategy else trade["side"] == "buy")

    @cached_property
    def _orders(self) -> dict[str, list[dict[str, Any]]]:
        """Each decision's orders, with their fills."""
        orders, fills, found = self.ledger.read(Order), defaultdict(list), defaultdict(list)
        for trade in self.trades:
            fills[trade["order_id"]].append({key: trade[key] for key in _FILL_FIELDS})
        causes = {each.order_id: each.cause for each in self.ledger.read(Unfilled)}
        for order in orders:
            amounts = {key: getattr(order, key) for key in ("quantity", "spend", "price")}
            found[iso(order.decided_at)].append(
                {key: getattr(order, key) for key in ("id", "side", "kind", "parent_id", "client_id")}
                | {key: None if value is None else float(value) for key, value in amounts.items()}
                | {"fills": fills[order.id]}
                | {"outcome": "filled" if fills[order.id] else causes.get(order.id, "pending")}
            )
        return dict(found)

    @cached_property
    def _trip_of(self) -> dict[int, RoundTrip]:
        return {each.first["id"]: each for each in self.trips} | {
            each.last["id"]: each for each in self.trips
        }

    @cached_property
    def _model_ids(self) -> dict[object, int]:
        return {_identity(model_entry(model)): number for number, model in self.models.items()}


def _fell_through(order: dict[str, Any]) -> bool:
    """A bracket cancels its spare exit by design."""
    return not order["fills"] and not (order["parent_id"] and order["outcome"] == "cancelled")


def _identity(model: Entry | None) -> object:
    """Two fits can end in the same numbers, and so in the same hash."""
    return model and (model["hash"], model["trained_until"])


def _columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    return {key: [row[key] for row in rows] for key in (rows[0] if rows else ())}

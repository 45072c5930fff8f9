"""Checks one symbol's decisions, orders and fills in the order stored: what all runs share, and a replay's."""

from collections import Counter

from whybt.engine.audit.mismatch import MismatchError, equal, require, same_record
from whybt.engine.audit.models import ModelAudit
from whybt.engine.paper.state import State
from whybt.ledger.records import (
    Decision,
    Event,
    Fill,
    Market,
    Order,
    Record,
    Restatement,
    Unfilled,
)
from whybt.market.costs import Side
from whybt.market.times import Period, iso


class Audit:
    """What every kind of run has: one decision for each candle. `on_trust` counts what cannot be checked."""

    def __init__(
        self, market: Market, state: State, models: ModelAudit, known: int, on_trust: Counter[str]
    ) -> None:
        self._market, self._state, self._models, self._on_trust = market, state, models, on_trust
        self._candles, self._wallet = models.candles[:known], state.wallet
        rows = self._candles.decided_in(Period(market.trades_from, self._until()))
        self._times = self._candles.close_time[rows].tolist()
        self._closes = self._candles.close[rows].tolist()
        self._decided = 0
        # A decision that has yet to show its order.
        self._due: Decision | None = None

    def check(self, record: Record) -> None:
        match record:
            case Decision():
                self._decision(record)
            case Order():
                equal("id", record.id, self._wallet.group.last_order_id + 1)
                self._order(record)
            case Fill() | Unfilled():
                self._outcome(record)
            case Restatement() | Event():
                self._incident(record)
        self._wallet.apply(record)
        self._state.apply(record)

    def finish(self) -> None:
        self._on_trust.update(self._models.on_trust)
        self._settled()
        if self._decided < len(self._times):
            raise MismatchError("decisions", "nothing", f"a decision at {iso(self._times[self._decided])}")

    def _settled(self) -> None:
        if self._due:
            raise MismatchError("orders", "nothing", f"an order to {self._due.action}", self._due)

    def _next_candle(self, decision: Decision) -> None:
        require("decided_at", iso(decision.decided_at), self._decided < len(self._times), "no more decisions")
        if decision.decided_at != self._times[self._decided]:
            raise MismatchError("decided_at", iso(decision.decided_at), iso(self._times[self._decided]))
        self._decided += 1

    def _until(self) -> int:
        return self._market.trades_until or self._candles.last_close_time + 1

    def _decision(self, decision: Decision) -> None:
        raise NotImplementedError

    def _order(self, order: Order) -> None:
        raise NotImplementedError

    def _outcome(self, outcome: Fill | Unfilled) -> None:
        raise NotImplementedError

    def _incident(self, record: Restatement | Event) -> None:
        kind = record.kind if isinstance(record, Event) else "restatement"
        require("kind", kind, kind == "finished", "none: a replay has no operator and no venue")


class ReplayAudit(Audit):
    """Everything follows from the candles, the models and the settings."""

    _OBSTACLES: tuple[str, ...] = ()
    _late = False

    def _settled(self) -> None:
        super()._settled()
        if order := self._wallet.open_order:
            raise MismatchError("fills", "nothing", "the order's outcome", order)

    def _decision(self, decision: Decision) -> None:
        self._settled()
        self._next_candle(decision)
        same_record(decision, self._decided_again(decision))
        self._due = None if decision.action == "hold" else decision

    def _decided_again(self, decision: Decision, long: bool | None = None) -> Decision:
        wallet, close, time = self._wallet, self._closes[self._decided - 1], self._times[self._decided - 1]
        signal = self._models.signal(decision, time, may_be_late=self._late)
        if decision.reason in self._OBSTACLES:
            signal = signal._replace(obstacle=decision.reason)
        policy = self._state.policy(self._state.stops.thresholds)
        return policy.decision(wallet, decision.decided_at, signal, close, lambda _: close, long)

    def _order(self, order: Order) -> None:
        if not (due := self._due):
            raise MismatchError(
                "decided_at", iso(order.decided_at), "the time of a decision that has no order yet"
            )
        side: Side = "buy" if due.action == "buy" else "sell"
        amounts = self._wallet.amounts(side, due.close, due.share or 1.0)
        same_record(order, Order(due.symbol, order.id, due.decided_at, side, *amounts))
        self._due = None

    def _outcome(self, outcome: Fill | Unfilled) -> None:
        order = self._open_order(outcome)
        row = self._candles.closed_by(order.decided_at)
        if row == len(self._candles):
            same_record(outcome, Unfilled(order.symbol, order.id, "no_next_candle"))
        else:
            same_record(
                outcome,
                self._wallet.executed(order, int(self._candles.time[row]), float(self._candles.open[row])),
            )

    def _open_order(self, outcome: Fill | Unfilled) -> Order:
        if not (order := self._wallet.open_order):
            raise MismatchError("order_id", outcome.order_id, "an order that is open")
        equal("order_id", outcome.order_id, order.id)
        return order

"""Checks the trading of a paper run."""

import json
from decimal import Decimal, localcontext

from whybt.brokers.wallet import Execution
from whybt.engine.audit.mismatch import MismatchError, equal, require, same_record
from whybt.engine.audit.trading import ReplayAudit
from whybt.ledger.records import (
    Decision,
    Event,
    Fill,
    Order,
    Record,
    Restatement,
    StoredModel,
    Unfilled,
)
from whybt.market.costs import EXACT, as_decimal
from whybt.market.times import iso

_CLOSE = Decimal("1e-6")


class PaperAudit(ReplayAudit):
    """The venue's prices, limits and faults are taken as stored. All that follows from them is checked."""

    # What the venue or the clock did. The ledger is the only witness.
    _OBSTACLES = ("stale_data", "price_gap", "missed", "unresolved_order")
    _acted: Decision | None = None
    _bought = _settled_by_hand = False

    def check(self, record: Record) -> None:
        super().check(record)
        if isinstance(record, StoredModel):
            self._late = False

    def _settled(self) -> None:
        if self._due:
            super()._settled()

    def _decision(self, decision: Decision) -> None:
        self._settled()
        upcoming = self._times[self._decided : self._decided + 1]
        last = self._state.decision
        flattens = self._state.guards.flattening and last and decision.decided_at > last.decided_at
        if not flattens or (upcoming and decision.decided_at >= upcoming[0]):
            self._next_candle(decision)
        if decision.reason == "unresolved_order":
            require("reason", decision.reason, self._wallet.unresolved, "another, as no order was unresolved")
        elif decision.reason in self._OBSTACLES:
            self._on_trust["decisions that the clock or the venue's price blocked"] += 1
        expected = self._decided_again(decision)
        if (decision.action, decision.reason) != (expected.action, expected.reason):
            expected = self._by_the_venues_limits(decision, expected)
        same_record(decision, expected)
        if decision.action != "hold":
            require("action", decision.action, not self._wallet.open_order, "hold, as an order is open")
            self._due = self._acted = decision

    def _by_the_venues_limits(self, decision: Decision, expected: Decision) -> Decision:
        """A venue's lot step and minimum, at its price, can make a small position or order count otherwise."""
        for other in (expected, self._decided_again(decision, long=self._bought)):
            other = (
                other._replace(action="hold", reason="below_minimum")
                if decision.reason == "below_minimum" and other.action != "hold"
                else other
            )
            if (decision.action, decision.reason) == (other.action, other.reason):
                self._on_trust["decisions that the venue's order limits changed"] += 1
                return other
        return expected

    def _order(self, order: Order) -> None:
        wallet, unfilled = self._wallet, self._state.unfilled
        resent = unfilled and unfilled.cause == "deferred"
        if not (due := self._due or (self._acted if resent else None)):
            raise MismatchError(
                "decided_at", iso(order.decided_at), "the time of a decision that has no order yet"
            )
        equal("decided_at", order.decided_at, due.decided_at)
        equal("side", order.side, due.action)
        name, most = (
            ("spend", EXACT.multiply(wallet.cash, as_decimal(due.share)))
            if due.share
            else ("quantity", wallet.position)
        )
        amount = getattr(order, name)
        require(name, amount, amount is not None and 0 < amount <= most, f"at most {most}")
        same_record(order, order._replace(kind="market", price=None, parent_id=None))
        require(
            "quantity",
            order.quantity,
            None in (order.quantity, order.spend),
            "a quantity or an amount to spend",
        )
        self._due = None

    def _outcome(self, outcome: Fill | Unfilled) -> None:
        order = self._open_order(outcome)
        if isinstance(outcome, Unfilled):
            self._on_trust["orders that the venue did not fill"] += 1
            return
        fill, ordered = outcome, order.spend or order.quantity or 0
        execution = Execution(fill.price, fill.quantity, fill.value, fill.fee)
        expected = self._wallet.fill(order, fill.filled_at, execution)
        same_record(fill, expected._replace(other_fees=fill.other_fees, receipt=fill.receipt))
        name, given, received = (
            ("value", fill.value, fill.quantity) if order.spend else ("quantity", fill.quantity, fill.value)
        )
        require(name, given, 0 < given <= ordered, f"at most the {ordered} that was ordered")
        with localcontext(EXACT):
            price = fill.value / fill.quantity
            require(
                "price",
                fill.price,
                abs(fill.price - price) <= _CLOSE * price + Decimal("1e-18"),
                f"value over quantity, {price:.12g}",
            )
            self._check_fees(fill, received)
        earliest = order.decided_at - self._candles.timeframe
        require(
            "filled_at",
            iso(fill.filled_at),
            fill.filled_at > earliest,
            f"after its decision at {iso(order.decided_at)}",
        )
        self._on_trust["fills at the venue's price and time"] += 1
        self._bought = fill.side == "buy"

    def _check_fees(self, fill: Fill, received: Decimal) -> None:
        fees = json.loads(fill.receipt)["fees"] if fill.receipt else {}
        if fill.receipt:
            equal("fee", fill.fee, Decimal(fees.pop(fill.fee_currency, 0)))
        elif self._state.config.paper.venue == "simulated" and not self._settled_by_hand:
            fee = received * as_decimal(self._wallet.account.fee)
            require("fee", fill.fee, abs(fill.fee - fee) <= _CLOSE * fee + Decimal("1e-18"), f"{fee:.12g}")
        if not any(map(Decimal, fees.values())):
            equal("other_fees", fill.other_fees, Decimal(0))

    def _incident(self, record: Restatement | Event) -> None:
        if isinstance(record, Event):
            self._late |= record.kind == "late_fit"
            self._settled_by_hand = record.kind == "settle"
            return
        wallet = self._wallet
        close = as_decimal(
            self._closes[self._decided - 1]
            if self._decided
            else self._candles.known_at(self._market.trades_from - 1).close[-1]
        )
        require(
            "position_after",
            record.position_after,
            0 <= record.position_after <= wallet.position,
            f"at most {wallet.position}",
        )
        with localcontext(EXACT):
            lost = wallet.cash - record.cash_after + (wallet.position - record.position_after) * close
        equal("written_off", record.written_off, lost)
        require("written_off", record.written_off, lost >= 0, "a loss or nothing")
        self._on_trust["restatements of the balances"] += 1

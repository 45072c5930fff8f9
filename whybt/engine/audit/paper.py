"""Checks the trading of a paper run or a rehearsal."""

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
from whybt.market.costs import EXACT, Costs, as_decimal
from whybt.market.times import MINUTE, iso

# Exchanges round each trade to eight places.
_CLOSE, _ROUNDING = Decimal("1e-6"), Decimal("3e-8")
# The most that a preflight check lets through.
_CLOCK_SKEW = 10 * MINUTE


class PaperAudit(ReplayAudit):
    """The venue's prices, limits and faults are taken as stored. All that follows from them is checked."""

    # What the venue or the clock did. The ledger is the only witness.
    _OBSTACLES = ("stale_data", "price_gap", "missed", "unresolved_order")
    _acted: Decision | None = None
    _bought = _settled_by_hand = _started = False

    def check(self, record: Record) -> None:
        super().check(record)
        if isinstance(record, StoredModel):
            self._late = False

    def _settled(self) -> None:
        if self._due:
            super()._settled()

    def _decision(self, decision: Decision) -> None:
        self._settled()
        require("events", "nothing", self._started, "the start of the live run, before its first decision")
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
        same_record(order, order._replace(kind="market", price=None, parent_id=None))
        require("client_id", order.client_id, order.client_id, "the id that every live order has")
        quantity, spend = wallet.amounts(order.side, due.close, due.share or 1.0)
        name, unused = ("spend", "quantity") if due.share else ("quantity", "spend")
        equal(unused, getattr(order, unused), None)
        most = EXACT.multiply(wallet.cash, as_decimal(due.share)) if due.share else wallet.position
        self._check_size(
            name, getattr(order, name), spend or quantity or most, most, "orders that the venue's limits cut"
        )
        self._due = None

    def _outcome(self, outcome: Fill | Unfilled) -> None:
        order = self._open_order(outcome)
        if isinstance(outcome, Unfilled):
            self._on_trust["orders that the venue did not fill"] += 1
            return
        fill, ordered = outcome, order.spend or order.quantity or Decimal(0)
        expected = self._wallet.fill(
            order, fill.filled_at, Execution(fill.price, fill.quantity, fill.value, fill.fee)
        )
        same_record(fill, expected._replace(other_fees=fill.other_fees, receipt=fill.receipt))
        with localcontext(EXACT):
            # A buy of whole lots leaves some of its amount unspent.
            whole = ordered - self._wallet.rules.lot_step * fill.price if order.spend else ordered
            name = "value" if order.spend else "quantity"
            self._check_size(name, getattr(fill, name), whole, ordered, "orders that filled in part")
            _near("price", fill.price, fill.value / fill.quantity)
            self._check_fees(fill, fill.quantity if order.spend else fill.value)
            self._check_price(fill)
        in_order = fill.filled_at > order.decided_at - _CLOCK_SKEW
        require("filled_at", iso(fill.filled_at), in_order, f"after its decision at {iso(order.decided_at)}")
        self._bought = fill.side == "buy"

    def _check_size(
        self, name: str, amount: Decimal | None, usual: Decimal, most: Decimal, smaller: str
    ) -> None:
        require(name, amount, amount is not None and 0 < amount <= most, f"at most {most}")
        if amount and 100 * amount < 99 * usual:
            self._fell_short(name, amount, usual, smaller)

    def _fell_short(self, name: str, amount: Decimal, usual: Decimal, what: str) -> None:
        self._on_trust[what] += 1

    def _check_price(self, fill: Fill) -> None:
        self._on_trust["fills at the venue's price, time and fee"] += 1

    def _check_fees(self, fill: Fill, received: Decimal) -> None:
        fees = json.loads(fill.receipt)["fees"] if fill.receipt else {}
        if fill.receipt:
            equal("fee", fill.fee, Decimal(fees.pop(fill.fee_currency, 0)))
        for name, fee, of in (("fee", fill.fee, received), ("other_fees", fill.other_fees, fill.value)):
            require(name, fee, 0 <= fee < of, f"from 0 to {of}")
        if self._own_venue or not any(map(Decimal, fees.values())):
            equal("other_fees", fill.other_fees, Decimal(0))
        if self._own_venue and not self._settled_by_hand:
            _near("fee", fill.fee, received * as_decimal(self._wallet.account.fee))

    @property
    def _own_venue(self) -> bool:
        """Whether whybt itself filled the orders, at the configured fee."""
        return self._state.config.paper.venue == "simulated"

    def _incident(self, record: Restatement | Event) -> None:
        if isinstance(record, Event):
            self._started |= record.kind == "started"
            if record.kind == "late_fit":
                self._late = True
                self._on_trust["fits that were late or failed, so that an older model went on"] += 1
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


class RehearsalAudit(PaperAudit):
    """The exchange was whybt's own, so its prices, sizes and fees are checked too."""

    _own_venue = True

    def _incident(self, record: Restatement | Event) -> None:
        require(
            "kind",
            "late_fit",
            getattr(record, "kind", None) != "late_fit",
            "none: a rehearsal waits for each fit",
        )
        super()._incident(record)

    def _fell_short(self, name: str, amount: Decimal, usual: Decimal, what: str) -> None:
        raise MismatchError(name, amount, usual)

    def _check_price(self, fill: Fill) -> None:
        row, account = self._candles.closed_by(fill.filled_at), self._wallet.account
        # A run that stopped after its order has yet to store the candle in which that filled.
        if row < len(self._candles):
            costs = Costs(as_decimal(account.fee), as_decimal(account.slippage))
            _near(
                "value",
                fill.value,
                fill.quantity * costs.fill_price(fill.side, as_decimal(self._candles.open[row])),
            )
        else:
            super()._check_price(fill)


def _near(name: str, stored: Decimal, expected: Decimal) -> None:
    room = _CLOSE * expected + (Decimal("1e-18") if name == "price" else _ROUNDING)
    require(name, stored, abs(stored - expected) <= room, f"{expected:.12g}")

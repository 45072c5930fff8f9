"""Checks the trading of a run in a user's own Cerebro."""

from collections import Counter
from decimal import Decimal, localcontext

from whybt.brokers.wallet import cash_after
from whybt.engine.audit.mismatch import MismatchError, equal, require, same_record
from whybt.engine.audit.models import ModelAudit
from whybt.engine.audit.trading import Audit
from whybt.engine.paper.state import State
from whybt.ledger.records import (
    Decision,
    Fill,
    Market,
    Order,
    Unfilled,
)
from whybt.market.costs import EXACT, as_decimal
from whybt.market.times import iso, parse_period

_CLOSE = Decimal("1e-6")


class GuestAudit(Audit):
    """A user's strategy and broker are not in the ledger. The signal and the bookkeeping are checked."""

    def __init__(
        self, market: Market, state: State, models: ModelAudit, known: int, on_trust: Counter[str]
    ) -> None:
        super().__init__(market, state, models, known, on_trust)
        # Each order that may still fill, with the quantity that is left of it.
        self._orders: dict[int, tuple[Order, Decimal]] = {}
        self._position = Decimal(0)

    def finish(self) -> None:
        for order, left in self._orders.values():
            if left == order.quantity:
                raise MismatchError("fills", "nothing", "the order's outcome", order)
        super().finish()

    def _until(self) -> int:
        return self._candles.last_close_time + 1

    def _decision(self, decision: Decision) -> None:
        self._settled()
        self._next_candle(decision)
        seen: tuple[int | None, float | None, bool] = None, None, False
        end = self._state.config.data.end
        if self._models.current and not (end and decision.decided_at >= parse_period(end).end):
            seen = self._models.signal(decision, decision.decided_at, may_be_late=False)[:3]
        close = self._closes[self._decided - 1]
        same_record(
            decision,
            Decision(
                decision.symbol,
                decision.decided_at,
                seen[0],
                seen[1],
                seen[2],
                None,
                decision.action,
                "own_strategy",
                close,
                decision.value,
            ),
        )
        self._due = None if decision.action == "hold" else decision

    def _order(self, order: Order) -> None:
        decision = self._state.decision
        acted = decision and decision.action != "hold" and decision.decided_at == order.decided_at
        require("decided_at", iso(order.decided_at), acted, "the time of the decision before it")
        if self._due:
            equal("side", order.side, self._due.action)
        self._orders[order.id], self._due = (order, order.quantity or Decimal(0)), None

    def _outcome(self, outcome: Fill | Unfilled) -> None:
        require("order_id", outcome.order_id, outcome.order_id in self._orders, "an order that is open")
        order, left = self._orders.pop(outcome.order_id)
        if isinstance(outcome, Unfilled):
            require("order_id", order.id, left == order.quantity, "an order with no fill")
            return
        group = self._wallet.group
        with localcontext(EXACT):
            sign, value = 1 if order.side == "buy" else -1, outcome.price * outcome.quantity
            # All symbols share the broker's cash.
            start = sum((as_decimal(each.account.cash) for each in group.wallets), Decimal(0))
            cash = cash_after(group.last_fill.cash_after if group.last_fill else start, outcome)
            require(
                "quantity", outcome.quantity, 0 < outcome.quantity <= left * (1 + _CLOSE), f"at most {left}"
            )
            self._orders[order.id] = (order, left - outcome.quantity)
            self._position = self._position + sign * outcome.quantity
            # backtrader adds up positions as floats.
            near = abs(outcome.position_after - self._position) <= _CLOSE * (
                outcome.quantity + abs(self._position)
            )
        require("position_after", outcome.position_after, near, str(self._position))
        require(
            "filled_at",
            iso(outcome.filled_at),
            outcome.filled_at >= order.decided_at,
            f"{iso(order.decided_at)} or later",
        )
        latest = self._candles.last_close_time + self._candles.timeframe
        require("filled_at", iso(outcome.filled_at), outcome.filled_at <= latest, f"{iso(latest)} or earlier")
        booked = outcome._replace(id=group.last_fill_id + 1, side=order.side, value=value, cash_after=cash)
        same_record(outcome, booked._replace(fee_currency=order.symbol.split("/")[1], other_fees=Decimal(0)))
        self._on_trust["fills of the user's own strategy and broker"] += 1

"""All that stands between a signal and a decision: thresholds, guards, stops and sizing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Decision
from whybt.market.costs import Side
from whybt.reasons import Reason
from whybt.signals.thresholds import Thresholds
from whybt.strategies.guards import Guards
from whybt.strategies.rules import decide
from whybt.strategies.sizing import Sizing
from whybt.strategies.stops import Stops


class Signal(NamedTuple):
    """`volatility` is yearly, and known only if sizing needs it. `obstacle` stands in the way of a live order."""

    model_id: int
    score: float
    filter_open: bool
    volatility: float | None = None
    obstacle: Reason | None = None


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds
    guards: Guards
    stops: Stops
    sizing: Sizing

    def decision(
        self,
        wallet: Wallet,
        at: int,
        signal: Signal,
        close: float,
        price: Callable[[Side], float],
        long: bool | None = None,
    ) -> Decision:
        """`price` gives what an order would trade at. Unless `long` is given, the wallet says if a position is held."""
        model_id, score, filter_open, volatility, obstacle = signal
        value, long = wallet.value(close), wallet.is_long(price) if long is None else long
        # While an order's outcome is unknown, so is the account's value.
        if not wallet.open_order:
            self.guards.observe(at, value)
        guard, level = self.guards.tripped()
        if long and not guard and self.stops.in_use:
            guard, level = self.stops.tripped(close)
        action, reason = decide(
            self.thresholds.direction(score),
            filter_open=filter_open,
            long=long,
            guard=guard,
            obstacle=obstacle or self._obstacle(volatility),
        )
        share = self.sizing.share(volatility) if action == "buy" else None
        if action != "hold" and not wallet.can_trade(action, price(action), share or 1.0):
            action, reason = "hold", "below_minimum"
        return Decision(
            wallet.symbol,
            at,
            model_id,
            score,
            filter_open,
            volatility,
            action,
            reason,
            close,
            value,
            level,
            share,
        )

    def _obstacle(self, volatility: float | None) -> Reason | None:
        if self.guards.halted:
            return "halted"
        if self.stops.waiting:
            return "stopped_out"
        return "too_volatile" if volatility and self.sizing.too_volatile(volatility) else None

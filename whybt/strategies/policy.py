"""All that stands between a signal and an action: thresholds, guards, stops and sizing."""

from dataclasses import dataclass
from typing import NamedTuple

from whybt.ledger.records import Action, Reason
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

    def decide(self, signal: Signal, close: float, *, long: bool) -> tuple[Action, Reason, float | None]:
        """The action, its reason, and the level of the guard or stop that tripped."""
        guard, level = self.guards.tripped()
        if long and not guard and self.stops.in_use:
            guard, level = self.stops.tripped(close)
        action, reason = decide(
            self.thresholds.direction(signal.score),
            filter_open=signal.filter_open,
            long=long,
            guard=guard,
            obstacle=signal.obstacle or self._obstacle(signal),
        )
        return action, reason, level

    def _obstacle(self, signal: Signal) -> Reason | None:
        if self.guards.halted:
            return "halted"
        if self.stops.waiting:
            return "stopped_out"
        return "too_volatile" if signal.volatility and self.sizing.too_volatile(signal.volatility) else None

"""The backtrader strategy of replays and paper runs alike."""

from collections.abc import Callable
from typing import NamedTuple

import backtrader as bt

from whybt.ledger.records import Decision, Reason, Record
from whybt.strategies.guards import Guards
from whybt.strategies.rules import decide


class Signal(NamedTuple):
    """`obstacle` is what stands in the way of a live order."""

    model_id: int
    score: float
    filter_open: bool
    obstacle: Reason | None = None


class SignalStrategy(bt.Strategy):
    """`signal_at` gives the signal for a decision time, or None where no decision is due."""

    def __init__(
        self, signal_at: Callable[[int], Signal | None], guards: Guards, record: Callable[[Record], None]
    ) -> None:
        self._signal_at, self._guards, self._record = signal_at, guards, record

    def next(self) -> None:
        decided_at = self.data.close_time()
        if signal := self._signal_at(decided_at):
            self.act(decided_at, signal)

    def act(self, decided_at: int, signal: Signal) -> None:
        """Apply the rule, store the decision, and only then place its order."""
        feed, broker, guards = self.data, self.broker, self._guards
        model_id, score, filter_open, obstacle = signal
        value = broker.getvalue()
        # While an order's outcome is unknown, so is the account's value.
        if not broker.has_open_order():
            guards.observe(decided_at, value)
        guard, level = guards.tripped()
        obstacle = obstacle or ("halted" if guards.halted else None)
        action, reason = decide(
            score, filter_open=filter_open, long=broker.is_long(), guard=guard, obstacle=obstacle
        )
        if action != "hold" and not broker.can_trade(action):
            action, reason = "hold", "below_minimum"
        self._record(
            Decision(feed._name, decided_at, model_id, score, filter_open, action, reason, value, level)
        )
        if action == "buy":
            self.buy(size=broker.getcash() / feed.close[0], all_in=True, decided_at=decided_at)
        elif action == "sell":
            self.sell(size=self.position.size, all_in=True, decided_at=decided_at)

    # backtrader keeps every order and trade for ever. The ledger has them, and a live run must not grow.
    def clear(self) -> None:
        self._orderspending: list[bt.Order] = []
        self._tradespending: list[bt.Trade] = []

    def notify_trade(self, trade: bt.Trade) -> None:
        del self._trades[trade.data][trade.tradeid][:-1]

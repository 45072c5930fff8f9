"""The backtrader strategy of replays and paper runs alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import backtrader as bt

from whybt.brokers.spot import SpotBroker
from whybt.ledger.records import Decision, Record
from whybt.strategies.policy import Policy, Signal


class Seat(NamedTuple):
    """One symbol of a run. `signal_at` gives the signal for a decision time, or None where none is due."""

    feed: Any
    broker: SpotBroker
    policy: Policy
    signal_at: Callable[[int], Signal | None]
    record: Callable[[Record], None]


class SignalStrategy(bt.Strategy):
    def __init__(self, seats: Sequence[Seat]) -> None:
        self._seats = seats

    def next(self) -> None:
        for seat in self._seats:
            decided_at = seat.feed.close_time()
            if signal := seat.signal_at(decided_at):
                self.act(seat, decided_at, signal)

    # One symbol must not wait for another's first candle.
    prenext = next

    def act(self, seat: Seat, decided_at: int, signal: Signal) -> None:
        """Apply the rule, store the decision, and only then place its order."""
        feed, broker, policy = seat.feed, seat.broker, seat.policy
        close, value = feed.lines.close[0], broker.getvalue()
        # While an order's outcome is unknown, so is the account's value.
        if not broker.has_open_order():
            policy.guards.observe(decided_at, value)
        action, reason, level = policy.decide(signal, close, long=broker.is_long())
        share = policy.sizing.share(signal.volatility) if action == "buy" else None
        if action != "hold" and not broker.can_trade(action, share or 1.0):
            action, reason = "hold", "below_minimum"
        seat.record(Decision(feed._name, decided_at, *signal[:4], action, reason, close, value, level, share))
        if action == "buy":
            self.buy(feed, size=broker.getcash() * (share or 1.0) / close, share=share, decided_at=decided_at)
        elif action == "sell":
            self.sell(feed, size=broker.getposition(feed).size, share=1.0, decided_at=decided_at)

    # backtrader keeps every order and trade for ever. The ledger has them, and a live run must not grow.
    def clear(self) -> None:
        self._orderspending: list[bt.Order] = []
        self._tradespending: list[bt.Trade] = []

    def notify_trade(self, trade: bt.Trade) -> None:
        del self._trades[trade.data][trade.tradeid][:-1]

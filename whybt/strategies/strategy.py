"""The backtrader strategy of replays and paper runs alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import backtrader as bt

from whybt.brokers.spot import SpotBroker
from whybt.ledger.records import Record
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
        feed, broker = seat.feed, seat.broker
        decision = seat.policy.decision(
            broker.wallet, decided_at, signal, feed.lines.close[0], broker.expected_price
        )
        seat.record(decision)
        if decision.action == "buy":
            size = broker.getcash() * (decision.share or 1.0) / decision.close
            self.buy(feed, size=size, share=decision.share, decided_at=decided_at)
        elif decision.action == "sell":
            self.sell(feed, size=broker.getposition(feed).size, share=1.0, decided_at=decided_at)

    # backtrader would keep every order and trade for ever. The ledger has them, and a live run must not grow.
    def _addnotification(self, order: bt.Order, quicknotify: bool = False) -> None:
        pass

"""The backtrader strategy: it asks for the signal, applies the rule, and stores the decision first."""

from collections.abc import Callable
from typing import NamedTuple

import backtrader as bt

from whybt.ledger.records import Decision, Record
from whybt.strategies.rules import decide


class Signal(NamedTuple):
    model_id: int
    score: float
    filter_open: bool


class SignalStrategy(bt.Strategy):
    """`signal_at` gives the signal for a decision time, or None outside the trading range.

    `traded` is called with a decision once its order has filled.
    """

    def __init__(
        self,
        signal_at: Callable[[int], Signal | None],
        record: Callable[[Record], None],
        traded: Callable[[Decision], None],
    ) -> None:
        self._signal_at, self._record, self._traded = signal_at, record, traded
        self._placed: dict[int, Decision] = {}

    def next(self) -> None:
        feed, broker = self.data, self.broker
        decided_at = feed.close_time()
        signal = self._signal_at(decided_at)
        if signal is None:
            return
        held = broker.getposition(feed).size
        action, reason = decide(signal.score, filter_open=signal.filter_open, long=held > 0)
        if action != "hold" and not broker.can_trade(action):
            action, reason = "hold", "below_minimum"
        decision = Decision(feed._name, decided_at, *signal, action, reason)
        self._record(decision)
        if action == "buy":
            self._placed[self.buy(size=broker.getcash() / feed.close[0], all_in=True).ref] = decision
        elif action == "sell":
            self._placed[self.sell(size=held, all_in=True).ref] = decision

    def notify_order(self, order: bt.Order) -> None:
        if not order.alive():
            decision = self._placed.pop(order.ref)
            if order.status == order.Completed:
                self._traded(decision)

"""The broker of a replay."""

from whybt.brokers.spot import SpotBroker
from whybt.ledger.records import Order, Unfilled


class SimulatedBroker(SpotBroker):
    """Fills each order at the next open."""

    def submit_intent(self, intent: Order) -> None:
        self.post(intent)

    def next(self) -> None:
        if order := self.wallet.open_order:
            self.post(self.wallet.executed(order, self._feed.open_time(), self._feed.open[0]))

    def stop(self) -> None:
        if order := self.wallet.open_order:
            self.post(Unfilled(order.symbol, order.id, "no_next_candle"))

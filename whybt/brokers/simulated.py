"""The broker of a replay."""

from whybt.brokers.spot import SpotBroker
from whybt.ledger.records import Order, Unfilled


class SimulatedBroker(SpotBroker):
    """Fills each order at the next open."""

    def submit_intent(self, intent: Order) -> None:
        self.post(intent)

    def next(self) -> None:
        if order := self._wallet.open_order:
            execution = self._wallet.quote(order.side, self._feed.open[0], order.quantity, order.spend)
            if execution:
                self.post(self._wallet.fill(order, self._feed.open_time(), execution))
            else:
                self.post(Unfilled(order.symbol, order.id, "below_minimum"))

    def stop(self) -> None:
        if order := self._wallet.open_order:
            self.post(Unfilled(order.symbol, order.id, "no_next_candle"))

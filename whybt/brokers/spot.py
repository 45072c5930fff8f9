"""What the simulated and the live broker share: a long-only spot account in backtrader's terms."""

from collections import deque
from collections.abc import Callable
from typing import Any

import backtrader as bt

from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Fill, Order, Record, Restatement, Unfilled
from whybt.market.costs import Side, as_decimal


class SpotBroker(bt.BrokerBase):
    """Trades one feed with market orders, one at a time, and hands every record to `record`.

    A buy with `share=` spends that share of the cash at whatever price it fills, like Binance's quoteOrderQty, so a
    gap up buys less instead of failing. The position that backtrader sees is the sellable one, without dust.
    """

    def __init__(self, feed: Any, wallet: Wallet, record: Callable[[Record], None]) -> None:
        super().__init__()
        self.startingcash = wallet.account.cash
        self._feed, self.wallet, self._record = feed, wallet, record
        self._position = bt.Position()
        self._placed: bt.Order | None = None
        self._notifications: deque[bt.Order] = deque()
        self._follow_wallet(0.0)

    def getcash(self) -> float:
        return self._cash

    def getvalue(self, datas: Any = None) -> float:
        return self.wallet.value(self._feed.lines.close[0]) if len(self._feed) else self._cash

    def getposition(self, data: Any) -> bt.Position:
        return self._position

    def get_notification(self) -> bt.Order | None:
        return self._notifications.popleft() if self._notifications else None

    def is_long(self) -> bool:
        return self.wallet.is_long(self.expected_price)

    def expected_price(self, side: Side) -> float:
        return float(self._feed.lines.close[0])

    def buy(self, owner: bt.Strategy, data: Any, size: float, **options: Any) -> bt.Order:
        return self._place("buy", owner, size, **options)

    def sell(self, owner: bt.Strategy, data: Any, size: float, **options: Any) -> bt.Order:
        return self._place("sell", owner, size, **options)

    def post(self, record: Record) -> None:
        """Store a record, and bring the wallet and backtrader's view of it up to date."""
        self.wallet.apply(record)
        if isinstance(record, Fill | Unfilled):
            self._conclude(record)
        elif isinstance(record, Restatement):
            self._follow_wallet(self._position.price)
        self._record(record)

    def submit_intent(self, intent: Order) -> None:
        raise NotImplementedError

    def _place(
        self,
        side: Side,
        owner: bt.Strategy,
        size: float,
        exectype: int | None,
        share: float | None = None,
        decided_at: int | None = None,
        **_: Any,
    ) -> bt.Order:
        wallet = self.wallet
        if exectype not in (None, bt.Order.Market) or wallet.open_order:
            raise NotImplementedError("The spot broker takes market orders, one at a time.")
        amounts = (
            wallet.amounts(side, self.expected_price(side), share) if share else (as_decimal(size), None)
        )
        order = (bt.BuyOrder if side == "buy" else bt.SellOrder)(owner=owner, data=self._feed, size=size)
        order.addcomminfo(self.getcommissioninfo(self._feed))
        order.accept(self)
        self._placed, decided_at = order, decided_at or self._feed.close_time()
        self.submit_intent(Order(wallet.symbol, wallet.group.last_order_id + 1, decided_at, side, *amounts))
        return order

    def _follow_wallet(self, price: float) -> tuple[float, float, float, float]:
        wallet = self.wallet
        self._cash = float(wallet.cash)
        change: tuple[float, float, float, float]
        change = self._position.update(float(wallet.sellable) - self._position.size, price)
        return change

    def _conclude(self, outcome: Fill | Unfilled) -> None:
        """Book a fill as backtrader does: a change of position, and a commission in cash."""
        order, self._placed = self._placed, None
        if isinstance(outcome, Fill):
            price, fee, entry = float(outcome.price), float(outcome.fee), self._position.price
            size, average, opened, closed = self._follow_wallet(price)
        # An order from before a restart is unknown to backtrader.
        if order is None:
            return
        if isinstance(outcome, Unfilled):
            order.reject(self)
        else:
            opening = opened, opened * price, fee * price if opened else 0.0
            closing = closed, -closed * entry, fee if closed else 0.0
            order.executed.remsize = opened + closed
            profit = -closed * (price - entry)
            order.execute(
                self._feed.datetime[0],
                opened + closed,
                price,
                *closing,
                *opening,
                None,
                profit,
                size,
                average,
            )
            order.completed()
        # The order will not change again, so it needs no copy.
        order.executed.markpending()
        self._notifications.append(order)

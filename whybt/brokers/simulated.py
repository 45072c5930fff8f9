"""A long-only spot broker for backtrader that fills market orders at the next open."""

from collections import deque
from collections.abc import Callable
from itertools import count
from typing import Any

import backtrader as bt

from whybt.brokers.feed import CandleFeed
from whybt.brokers.wallet import Execution, Wallet, as_decimal
from whybt.ledger.records import Fill, Order, Record, Unfilled
from whybt.market.costs import AccountSettings, Side


class SimulatedBroker(bt.BrokerBase):
    """Trades one feed, and hands each order and its outcome to `record`.

    An order placed with `all_in=True` is sized when it fills, like Binance's quoteOrderQty, so a gap up
    buys less instead of failing. The position that backtrader sees is the sellable one, without dust.
    """

    def __init__(self, feed: CandleFeed, account: AccountSettings, record: Callable[[Record], None]) -> None:
        super().__init__()
        self.startingcash = account.cash
        self._feed, self._record = feed, record
        self._wallet, self._position = Wallet(account), bt.Position()
        self._cash, self._held = account.cash, 0.0
        self._waiting: deque[tuple[bt.Order, Order]] = deque()
        self._notifications: deque[bt.Order] = deque()
        self._order_ids, self._fill_ids = count(1), count(1)

    def getcash(self) -> float:
        return self._cash

    def getvalue(self, datas: Any = None) -> float:
        return self._cash + self._held * float(self._feed.lines.close[0]) if self._held else self._cash

    def getposition(self, data: CandleFeed) -> bt.Position:
        return self._position

    def get_notification(self) -> bt.Order | None:
        return self._notifications.popleft() if self._notifications else None

    def can_trade(self, side: Side) -> bool:
        """Whether an all-in order would be large enough at the last close."""
        return self._wallet.quote(side, self._feed.close[0]) is not None

    def buy(self, owner: bt.Strategy, data: CandleFeed, size: float, **options: Any) -> bt.Order:
        return self._place("buy", owner, size, **options)

    def sell(self, owner: bt.Strategy, data: CandleFeed, size: float, **options: Any) -> bt.Order:
        return self._place("sell", owner, size, **options)

    def next(self) -> None:
        while self._waiting:
            order, intent = self._waiting.popleft()
            execution = self._wallet.quote(intent.side, self._feed.open[0], intent.quantity)
            if execution:
                self._fill(order, intent, execution)
            else:
                self._record(Unfilled(intent.symbol, intent.id, "below_minimum"))
                order.reject(self)
            # The order will not change again, so unlike a partial one it needs no copy.
            order.executed.markpending()
            self._notifications.append(order)

    def stop(self) -> None:
        for _, intent in self._waiting:
            self._record(Unfilled(intent.symbol, intent.id, "no_next_candle"))

    def _place(
        self,
        side: Side,
        owner: bt.Strategy,
        size: float,
        exectype: int | None,
        all_in: bool = False,
        **_: Any,
    ) -> bt.Order:
        if exectype not in (None, bt.Order.Market):
            raise NotImplementedError("The simulated spot broker takes market orders only.")
        if not all_in:
            quantity, spend = as_decimal(size), None
        elif side == "buy":
            quantity, spend = None, self._wallet.cash
        else:
            quantity, spend = self._wallet.sellable, None
        intent = Order(
            self._feed._name, next(self._order_ids), self._feed.close_time(), side, quantity, spend
        )
        self._record(intent)
        order = (bt.BuyOrder if side == "buy" else bt.SellOrder)(owner=owner, data=self._feed, size=size)
        order.addcomminfo(self.getcommissioninfo(self._feed))
        order.accept(self)
        self._waiting.append((order, intent))
        return order

    def _fill(self, order: bt.Order, intent: Order, execution: Execution) -> None:
        self._wallet.settle(execution)
        self._cash, self._held = float(self._wallet.cash), float(self._wallet.position)
        base, quote = intent.symbol.split("/")
        self._record(
            Fill(
                intent.symbol,
                next(self._fill_ids),
                intent.id,
                self._feed.open_time(),
                fee_currency=base if intent.side == "buy" else quote,
                **execution._asdict(),
            )
        )
        self._tell_backtrader(order, float(execution.price), float(execution.fee))

    def _tell_backtrader(self, order: bt.Order, price: float, fee: float) -> None:
        """Book the fill in backtrader's terms: a change of position, and a commission in cash."""
        position, entry_price = self._position, self._position.price
        change = float(self._wallet.sellable) - position.size
        size, average_price, opened, closed = position.update(change, price)
        if order.isbuy():
            closing, opening, profit = (0.0, 0.0, 0.0), (opened, opened * price, fee * price), 0.0
        else:
            closing, opening = (closed, -closed * entry_price, fee), (0.0, 0.0, 0.0)
            profit = -closed * (price - entry_price)
        order.executed.remsize = change
        order.execute(
            self._feed.datetime[0], change, price, *closing, *opening, None, profit, size, average_price
        )
        order.completed()

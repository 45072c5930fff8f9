"""The broker of a paper run. It sends each order at most once, and follows it until its outcome is known."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from whybt.brokers.reconciliation import Reconciler
from whybt.brokers.settings import PaperSettings
from whybt.brokers.spot import SpotBroker
from whybt.brokers.venues import Prices, TryAgainError, Venue, best_prices
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Event, Order, Record, Unfilled
from whybt.market.clock import Clock
from whybt.market.costs import Side
from whybt.market.exchange import ExchangeError
from whybt.market.times import DAY, SECOND


class LiveBroker(SpotBroker):
    """`commit` makes the records so far durable.

    `follow_up` and `prepare` never wait: the caller repeats them, and handles their `ExchangeError`.
    """

    def __init__(
        self,
        feed: Any,
        wallet: Wallet,
        record: Callable[[Record], None],
        commit: Callable[[], None],
        venue: Venue,
        clock: Clock,
        settings: PaperSettings,
    ) -> None:
        super().__init__(feed, wallet, record)
        self._commit, self._venue, self._clock, self._settings = commit, venue, clock, settings
        self._deadline = int(settings.deadline * SECOND)
        self._reconciler = Reconciler(wallet, venue, clock, self._deadline)
        self._prices: Prices | None = None
        self.deferred: Order | None = None
        self._sent_at, self._buy_until, self._rules_expire = clock.now(), 0, 0

    @property
    def busy(self) -> bool:
        return bool(self.wallet.open_order or self.deferred)

    def expected_price(self, side: Side) -> float:
        return (self._prices and getattr(self._prices, side)) or super().expected_price(side)

    def price_is_far_from(self, close: float) -> bool:
        ask = self._prices.buy if self._prices else 0
        return not ask or abs(ask / close - 1) > self._settings.max_price_gap

    def submit_intent(self, intent: Order) -> None:
        self._buy_until = self._clock.now() + self._deadline
        self._send(intent)

    def drop_deferred(self, *, buys_only: bool = False) -> None:
        if self.deferred and (self.deferred.side == "buy" or not buys_only):
            self.deferred = None

    def follow_up(self) -> None:
        """Take an order that is not settled one step further."""
        if order := self.wallet.open_order:
            self._look_up(order)
        elif self.deferred and self.prepare():
            # The guards passed a buy at its first try, which says nothing about a later time or price.
            if self._clock.now() > self._buy_until or self.price_is_far_from(self._feed.lines.close[0]):
                self.drop_deferred(buys_only=True)
            if self.deferred:
                self._send(self.deferred)

    def prepare(self) -> bool:
        """Reconcile with the venue before an order may be sent. False while something there is in doubt."""
        wallet, exchange = self.wallet, self._venue.exchange
        self._prices = None
        if wallet.open_order:
            return False
        exchange.synchronise()
        if self._clock.now() >= self._rules_expire:
            wallet.rules = wallet.account.rules(exchange.load_market(wallet.symbol)[0])
            self._rules_expire = self._clock.now() + DAY
            self._follow_wallet(self._position.price)
        self._reconcile()
        if self._reconciler.doubt:
            return False
        try:
            self._prices = best_prices(exchange, wallet.symbol)
        except ExchangeError:
            # A buy needs the price for its guard. An exit must not wait for it.
            if self._venue.fills_need_prices or not self.is_long():
                raise
        return True

    def _send(self, intent: Order) -> None:
        # Binance lets a client id trade again once its order is done, so none is ever used twice.
        other_cash, other_position = self._reconciler.others
        order = intent._replace(
            id=self.wallet.group.last_order_id + 1,
            client_id=uuid4().hex,
            other_cash=other_cash,
            other_position=other_position,
        )
        self.deferred, self._sent_at = None, self._clock.now()
        self.post(order)
        self._commit()
        try:
            outcome = self._venue.send(order)
        except TryAgainError as error:
            outcome, self.deferred = Unfilled(order.symbol, order.id, "deferred", str(error)), intent
        except ExchangeError:
            return
        if outcome:
            self.post(outcome)
        if isinstance(outcome, Unfilled) and outcome.cause == "rejected":
            self._rules_expire = 0

    def _look_up(self, order: Order) -> None:
        try:
            self._venue.exchange.synchronise()
            if outcome := self._venue.look_up(order):
                self.post(outcome)
            else:
                self._reconcile()
        finally:
            overdue = self._clock.now() - self._sent_at > self._deadline
            if overdue and self.wallet.open_order and not self.wallet.unresolved:
                self.post(
                    Event(
                        self._venue.exchange.now(), "unresolved", detail=order.client_id, symbol=order.symbol
                    )
                )

    def _reconcile(self) -> None:
        if restatement := self._reconciler.check(self._feed.lines.close[0] if len(self._feed) else 0):
            if order := self.wallet.open_order:
                self.post(
                    Unfilled(order.symbol, order.id, "unresolved", "the venue was reset before it answered")
                )
            self.drop_deferred()
            self.post(restatement)

"""The broker of a paper run. It sends each order at most once, and follows it until its outcome is known."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import uuid4

from whybt.brokers.spot import SpotBroker
from whybt.brokers.venues import Prices, TryAgainError, Venue, best_prices
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Event, Order, Record, Restatement, Unfilled
from whybt.market.clock import Clock
from whybt.market.costs import EXACT, Side, as_decimal, round_down
from whybt.market.exchange import ExchangeError
from whybt.market.times import DAY


class LiveBroker(SpotBroker):
    """`commit` makes the records so far durable. `deadline` is in milliseconds.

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
        deadline: int,
    ) -> None:
        super().__init__(feed, wallet, record)
        self._commit, self._venue, self._clock, self._deadline = commit, venue, clock, deadline
        self.prices: Prices | None = None
        self._refused: Order | None = None
        self._decided_at = self._sent_at = clock.now()
        self._rules_expire = 0
        self._amiss_since: dict[str, int] = {}

    @property
    def busy(self) -> bool:
        return bool(self._wallet.open_order or self._refused)

    def expected_price(self, side: Side) -> float:
        return (self.prices and getattr(self.prices, side)) or super().expected_price(side)

    def submit_intent(self, intent: Order) -> None:
        self._decided_at = self._clock.now()
        self._send(intent)

    def _send(self, intent: Order) -> None:
        # Binance lets a client id trade again once its order is done, so none is ever used twice.
        order = intent._replace(id=self._wallet.last_order_id + 1, client_id=uuid4().hex)
        self._refused, self._sent_at = None, self._clock.now()
        self.post(order)
        self._commit()
        try:
            outcome = self._venue.send(order)
        except TryAgainError as error:
            outcome, self._refused = Unfilled(order.symbol, order.id, "rejected", str(error)), intent
        except ExchangeError:
            outcome = None
        if outcome:
            self.post(outcome)
        if isinstance(outcome, Unfilled):
            self._rules_expire = 0

    def drop_retry(self, *, buys_only: bool = False) -> None:
        if self._refused and (self._refused.side == "buy" or not buys_only):
            self._refused = None

    def follow_up(self) -> None:
        """Take an order that is not settled one step further."""
        if order := self._wallet.open_order:
            try:
                self._venue.exchange.synchronise()
                if outcome := self._venue.look_up(order):
                    self.post(outcome)
                else:
                    self._survived_reset()
            finally:
                overdue = self._clock.now() - self._sent_at > self._deadline
                if overdue and self._wallet.open_order and not self._wallet.unresolved:
                    self.post(Event(self._venue.exchange.now(), "unresolved", detail=order.client_id))
            return
        # The guards passed a buy at its first try, and say nothing about much later.
        if self._clock.now() - self._decided_at > self._deadline:
            self.drop_retry(buys_only=True)
        if self._refused and self.prepare() and self._refused:
            self._send(self._refused)

    def prepare(self) -> bool:
        """Reconcile with the venue before a decision. False while something there is in doubt."""
        wallet, exchange = self._wallet, self._venue.exchange
        self.prices = None
        if wallet.open_order:
            return False
        exchange.synchronise()
        if self._clock.now() >= self._rules_expire:
            wallet.rules = wallet.account.rules(exchange.load_market(wallet.symbol)[0])
            self._rules_expire = self._clock.now() + DAY
            self._follow_wallet(self._position.price)
        if not self._survived_reset() or not self._funds_are_there():
            return False
        try:
            self.prices = best_prices(exchange, wallet.symbol)
        except ExchangeError:
            # Only a buy needs the price, for its guard. An exit must not wait for it.
            if not self.is_long():
                raise
        return True

    def _survived_reset(self) -> bool:
        """Whether the venue still has our oldest fill. If it stays missing, start again flat."""
        wallet = self._wallet
        missing = wallet.witness is not None and not self._venue.remembers(wallet.witness)
        if not self._has_lasted("reset", missing):
            return not missing
        worth = EXACT.fma(wallet.position, as_decimal(self._feed.lines.close[0]), wallet.cash)
        cash = round_down(min(worth, self._venue.balances()[0]), wallet.rules.quote_step)
        if order := wallet.open_order:
            self.post(
                Unfilled(order.symbol, order.id, "unresolved", "the venue was reset before it answered")
            )
        self._restate(Restatement(wallet.symbol, self._venue.exchange.now(), "reset", cash, Decimal(0)))
        return True

    def _funds_are_there(self) -> bool:
        """Whether the account covers our balances. If it stays short, ours shrink to what is there."""
        wallet = self._wallet
        cash, position = map(min, (wallet.cash, wallet.position), self._venue.balances())
        short = (cash, position) != (wallet.cash, wallet.position)
        if not self._has_lasted("shortfall", short):
            return not short
        self._restate(Restatement(wallet.symbol, self._venue.exchange.now(), "shortfall", cash, position))
        return True

    def _has_lasted(self, doubt: str, present: bool) -> bool:
        """Binance's queries can lag, so one answer proves nothing."""
        if not present:
            self._amiss_since.pop(doubt, None)
            return False
        return self._clock.now() - self._amiss_since.setdefault(doubt, self._clock.now()) > self._deadline

    def _restate(self, restatement: Restatement) -> None:
        self._amiss_since.clear()
        self.drop_retry()
        self.post(restatement)

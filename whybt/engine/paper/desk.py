"""One symbol of a paper run: its candles, its signals and its orders. It never waits; the trader does."""

from collections import deque
from collections.abc import Callable
from typing import Literal

from whybt.brokers.feed import LiveFeed
from whybt.brokers.live import LiveBroker
from whybt.engine.paper.analyst import Analyst
from whybt.engine.paper.links import Links
from whybt.engine.paper.state import State
from whybt.engine.plan import Plan
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Record
from whybt.market.candles import Candles
from whybt.market.download import closed_candles
from whybt.market.exchange import ExchangeError
from whybt.market.times import MINUTE, SECOND, readable
from whybt.reasons import Reason
from whybt.strategies.policy import Signal
from whybt.strategies.strategy import Seat

_AFTER_CLOSE = SECOND // 4


class Desk:
    """`next_candle` is the source of its feed. `act` has the strategy decide between candles."""

    def __init__(
        self,
        plan: Plan,
        ledger: Ledger,
        state: State,
        links: Links,
        record: Callable[[Record], None],
        commit: Callable[[], None],
        next_candle: Callable[[Desk], Candles | Literal[False] | None],
        act: Callable[[Seat, int, Signal], None],
    ) -> None:
        self._settings, self.market, self._state = plan.config.paper, ledger.market, state
        self._clock, self._data, self._act_between = links.clock, links.data, act
        self.symbol, wallet = ledger.market.symbol, state.wallet
        self.analyst = Analyst(plan, ledger, state, record, links.data.now)
        feed = LiveFeed(lambda: next_candle(self), self.symbol, self.market.timeframe)
        self.broker = LiveBroker(
            feed, wallet, record, commit, links.venue(wallet), links.clock, self._settings
        )
        self.seat = Seat(feed, self.broker, state.policy(plan.thresholds), self._take_signal, record)
        if (unfilled := state.unfilled) and unfilled.cause == "deferred":
            self.broker.deferred = wallet.last_order
        self._closed: deque[Candles] = deque()
        self._signal: Signal | None = None
        self._flatten_due = state.guards.flattening
        self._market_loaded = self.ended = False
        self._wake_at: int | None = 0
        self._pause = SECOND
        self.trouble: str | None = None

    def catch_up(self) -> Candles | None:
        """A candle that has had a successor before it could be acted on."""
        return self._decide_on(self._closed.popleft(), "missed") if len(self._closed) > 1 else None

    def wake_at(self) -> int:
        """At the next close, or sooner and ever less often while something is awaited."""
        if self._wake_at is None:
            local_now = self._clock.now()
            self._wake_at = at_close = self._next_close() + _AFTER_CLOSE - self._data.offset
            if self._waiting_for():
                retry, self._pause = local_now + self._pause, min(2 * self._pause, MINUTE)
                self._wake_at = min(retry, at_close) if at_close > local_now else retry
        return self._wake_at

    def heed_command(self) -> None:
        self.broker.drop_deferred(buys_only=True)
        self._flatten_due, self._wake_at = self._state.guards.flattening, 0

    def attempt(self) -> Candles | None:
        """Do what is due. Returns the newest candle once it can be decided on."""
        self._wake_at, errors = None, []
        for step in (self._fetch, self.broker.follow_up):
            try:
                step()
            except ExchangeError as error:
                errors.append(str(error))
        if len(self._closed) > 1:
            self._wake_at = 0
            return None
        try:
            # After a failed fetch, the candle in hand may no longer be the newest.
            candle = self._act() if self._fetched else None
            self._flatten()
        except ExchangeError as error:
            candle, errors = None, [*errors, str(error)]
        self.trouble = errors[0] if errors else self._waiting_for()
        return candle

    def _take_signal(self, _: int) -> Signal | None:
        signal, self._signal = self._signal, None
        return signal

    def _fetch(self) -> None:
        self._fetched = False
        if not self._market_loaded or self._data.now() >= self._next_close():
            symbol, timeframe = self.market.symbol, self.market.timeframe
            self._data.synchronise()
            if not self._market_loaded:
                self._data.load_market(symbol)
                self._market_loaded = True
            for page in closed_candles(self._data, symbol, timeframe, self._next_close() - timeframe):
                self._closed.extend(page[row : row + 1] for row in range(len(page)))
                self.broker.drop_deferred()
        self._fetched = True

    def _act(self) -> Candles | None:
        if not self._closed:
            return None
        if self._state.wallet.unresolved:
            return self._decide_on(self._closed.pop(), "unresolved_order")
        if not self.broker.prepare():
            return None
        self._flatten_due = False
        candle, settings = self._closed.pop(), self._settings
        obstacle: Reason | None = None
        if self._data.now() - candle.last_close_time > settings.max_candle_age * candle.timeframe + MINUTE:
            obstacle = "stale_data"
        elif self.broker.price_is_far_from(float(candle.close[0])):
            obstacle = "price_gap"
        return self._decide_on(candle, obstacle)

    def _decide_on(self, candle: Candles, obstacle: Reason | None) -> Candles:
        until = self.market.trades_until
        if until is None or candle.last_close_time < until:
            self._signal = self.analyst.signal_on(candle)._replace(obstacle=obstacle)
        else:
            self.ended = True
            if candle.last_close_time == until:
                self.analyst.store(candle)
        self._pause = SECOND
        return candle

    def _flatten(self) -> None:
        """Sell between candles, as a decision of its own on the last candle's signal."""
        last = self._state.decision
        if not self._flatten_due or self.broker.busy or (self._closed and self._fetched):
            return
        if last and last.model_id and last.score is not None and self.broker.is_long():
            if not self.broker.prepare():
                return
            # While a candle is late this is dated just before its close, so that decisions keep their order.
            undecided = self.analyst.candles.last_close_time + self.market.timeframe
            at = max(min(self._data.now(), undecided - SECOND // 2), last.decided_at + 1)
            if at >= undecided:
                return
            self._act_between(self.seat, at, Signal(last.model_id, last.score, last.filter_open))
        self._flatten_due = False

    def _next_close(self) -> int:
        newest = self._closed[-1] if self._closed else self.analyst.candles
        return newest.last_close_time + self.market.timeframe if newest else self.market.trades_from

    def _waiting_for(self) -> str | None:
        if order := self._state.wallet.open_order:
            return f"the outcome of order {order.id} is not known yet"
        if self._closed or self._flatten_due:
            return "the venue does not show the run's orders or balances"
        if self.broker.busy:
            return "the venue refused an order for now"
        if self._data.now() >= self._next_close():
            return f"the candle that closes at {readable(self._next_close())} has not come"
        return None

"""The loop of a paper run. It is the live feed's source: between candles it does all the waiting."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import backtrader as bt

from whybt.brokers.feed import LiveFeed
from whybt.brokers.live import LiveBroker
from whybt.engine.config import Config
from whybt.engine.journal import Explanations
from whybt.engine.paper.commands import records_for
from whybt.engine.paper.links import Links
from whybt.engine.paper.signals import LiveSignals
from whybt.engine.paper.state import KINDS, State
from whybt.explainers.moment import Explainer
from whybt.ledger.mailbox import Heartbeat, beat, commands_after
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Event, Explanation, Reason, Record
from whybt.ledger.writer import LedgerWriter
from whybt.market.candles import Candles
from whybt.market.clock import now
from whybt.market.download import closed_candles
from whybt.market.exchange import ExchangeError
from whybt.market.times import MINUTE, SECOND, readable
from whybt.strategies.strategy import Signal, SignalStrategy

BEAT_EVERY = 10 * SECOND
_AFTER_CLOSE = SECOND // 4


class Trouble(NamedTuple):
    """Something that keeps the run waiting. None as `message`: it is over."""

    message: str | None
    lasting: bool = False


class Trader:
    """`report` is given each record once it is stored, and each change of trouble."""

    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        writer: LedgerWriter,
        links: Links,
        report: Callable[[Record | Trouble], None],
        explainers: Mapping[str, Explainer] | None = None,
    ) -> None:
        self._settings, self._market, self._writer = config.paper, ledger.market, writer
        self._clock, self._data, self._report = links.clock, links.data, report
        self._state, self._explanations = State(ledger, config), Explanations(config, explainers)
        for record in ledger.in_order(*KINDS, Explanation):
            self._state.restore(record)
            self._explanations.apply(record)
        wallet, self._deadline = self._state.wallet, int(config.paper.deadline * SECOND)
        self._signals = LiveSignals(config, wallet.symbol, ledger.candles(), self._state.model, self._record)
        self._feed = LiveFeed(self._next_candle, wallet.symbol, self._market.timeframe)
        self._broker = LiveBroker(
            self._feed, wallet, self._record, writer.commit, links.venue(wallet), links.clock, config.paper
        )
        if (unfilled := self._state.unfilled) and unfilled.cause == "deferred":
            self._broker.deferred = wallet.last_order
        self._closed: deque[Candles] = deque()
        self._unreported: list[Record] = []
        self._signal: Signal | None = None
        self._flatten_due = self._state.guards.flattening
        self._market_loaded = self._ended = False
        self._wake_at: int | None = 0
        self._pause, self._last_beat = SECOND, 0
        self._trouble, self._trouble_since = Trouble(None), 0

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Trade until `should_stop`, or until a rehearsal's end."""
        if self._state.phase == "finished":
            return
        self._should_stop = should_stop
        self._record(Event(self._data.now(), "started", detail=self._settings.model_dump_json()))
        self._cerebro = bt.Cerebro(stdstats=False, exactbars=1)
        self._cerebro.adddata(self._feed)
        self._cerebro.setbroker(self._broker)
        self._cerebro.addstrategy(SignalStrategy, lambda _: self._signal, self._state.guards, self._record)
        self._cerebro.run()
        self._record(Event(self._data.now(), "finished" if self._ended else "stopped"))
        self._store()

    def _next_candle(self) -> Candles | Literal[False]:
        self._signal = None
        if not len(self._feed) and self._signals.candles:
            # Backtrader needs a last close before anything is valued. This one brings no decision.
            return self._signals.candles[-1:]
        while True:
            self._obey()
            self._store()
            if self._should_stop() or self._ended:
                return False
            if len(self._closed) > 1:
                return self._decide_on(self._closed.popleft(), "missed")
            if self._wake_at is None:
                self._wake_at = self._next_wake()
            if self._wake_at <= self._clock.now() or self._clock.wait_until(self._wake_at):
                self._wake_at = None
                if candle := self._attempt():
                    return candle

    def _attempt(self) -> Candles | None:
        """Do what is due. Returns the newest candle once it can be decided on."""
        broker, errors = self._broker, []
        for step in (self._fetch, broker.follow_up):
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
        self._note(errors[0] if errors else self._waiting_for())
        return candle

    def _fetch(self) -> None:
        self._fetched = False
        if not self._market_loaded or self._data.now() >= self._next_close():
            symbol, timeframe = self._market.symbol, self._market.timeframe
            self._data.synchronise()
            if not self._market_loaded:
                self._data.load_market(symbol)
                self._market_loaded = True
            for page in closed_candles(self._data, symbol, timeframe, self._next_close() - timeframe):
                self._closed.extend(page[row : row + 1] for row in range(len(page)))
                self._broker.drop_deferred()
        self._fetched = True

    def _act(self) -> Candles | None:
        if not self._closed:
            return None
        if self._state.wallet.unresolved:
            return self._decide_on(self._closed.pop(), "unresolved_order")
        if not self._broker.prepare():
            return None
        self._flatten_due = False
        candle, settings = self._closed.pop(), self._settings
        obstacle: Reason | None = None
        if self._data.now() - candle.last_close_time > settings.max_candle_age * candle.timeframe + MINUTE:
            obstacle = "stale_data"
        elif self._broker.price_is_far_from(float(candle.close[0])):
            obstacle = "price_gap"
        return self._decide_on(candle, obstacle)

    def _decide_on(self, candle: Candles, obstacle: Reason | None) -> Candles:
        until = self._market.trades_until
        if until is None or candle.last_close_time < until:
            self._signal = self._signals.signal_on(candle)._replace(obstacle=obstacle)
        else:
            self._ended = True
            if candle.last_close_time == until:
                self._signals.store(candle)
        self._pause = SECOND
        return candle

    def _flatten(self) -> None:
        """Sell between candles, as a decision of its own on the last candle's signal."""
        last = self._state.decision
        if not self._flatten_due or self._broker.busy or (self._closed and self._fetched):
            return
        if last and self._broker.is_long():
            if not self._broker.prepare():
                return
            # While a candle is late this is dated just before its close, so that decisions keep their order.
            undecided = self._signals.candles.last_close_time + self._market.timeframe
            at = max(min(self._data.now(), undecided - SECOND // 2), last.decided_at + 1)
            if at >= undecided:
                return
            self._cerebro.runningstrats[0].act(at, Signal(last.model_id, last.score, last.filter_open))
        self._flatten_due = False

    def _obey(self) -> None:
        for command in commands_after(self._writer.connection, self._state.last_command_id):
            for record in records_for(command, self._state.wallet, self._data.now()):
                self._broker.post(record)
            self._broker.drop_deferred(buys_only=True)
            self._flatten_due, self._wake_at = self._state.guards.flattening, 0

    def _record(self, record: Record) -> None:
        self._writer.append(record)
        self._state.apply(record)
        self._explanations.apply(record)
        self._unreported.append(record)

    def _store(self) -> None:
        self._beat()
        self._writer.commit()
        for explanation in self._explanations.owed(self._signals.candles):
            self._record(explanation)
        self._writer.commit()
        for record in self._unreported:
            self._report(record)
        self._unreported.clear()

    def _beat(self) -> None:
        if abs(now() - self._last_beat) >= BEAT_EVERY:
            self._last_beat, trouble = now(), self._trouble
            beat(self._writer.connection, Heartbeat(now(), trouble.message if trouble.lasting else None))

    def _next_close(self) -> int:
        newest = self._closed[-1] if self._closed else self._signals.candles
        return newest.last_close_time + self._market.timeframe if newest else self._market.trades_from

    def _waiting_for(self) -> str | None:
        if order := self._state.wallet.open_order:
            return f"the outcome of order {order.id} is not known yet"
        if self._closed or self._flatten_due:
            return "the venue does not show the run's orders or balances"
        if self._broker.busy:
            return "the venue refused an order for now"
        if self._data.now() >= self._next_close():
            return f"the candle that closes at {readable(self._next_close())} has not come"
        return None

    def _next_wake(self) -> int:
        """At the next close, or sooner and ever less often while something is awaited."""
        local_now = self._clock.now()
        at_close = self._next_close() + _AFTER_CLOSE - self._data.offset
        if not self._waiting_for():
            return at_close
        retry, self._pause = local_now + self._pause, min(2 * self._pause, MINUTE)
        return min(retry, at_close) if at_close > local_now else retry

    def _note(self, message: str | None) -> None:
        if not self._trouble.message:
            self._trouble_since = self._clock.now()
        trouble = Trouble(message, bool(message) and self._clock.now() - self._trouble_since > self._deadline)
        if trouble != self._trouble:
            self._trouble, self._last_beat = trouble, 0
            self._report(trouble)

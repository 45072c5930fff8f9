"""The loop of a paper run. It is the source of the live feeds: between candles it does all the waiting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import backtrader as bt

from whybt.brokers.several import SeveralBrokers
from whybt.engine.journal import tally
from whybt.engine.paper.commands import records_for
from whybt.engine.paper.desk import Desk
from whybt.engine.paper.links import Links
from whybt.engine.paper.state import RunState
from whybt.engine.plan import Plan
from whybt.ledger.mailbox import Heartbeat, beat, commands_after
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Event, Record
from whybt.ledger.writer import LedgerWriter
from whybt.market.candles import Candles
from whybt.market.clock import now
from whybt.market.times import SECOND
from whybt.strategies.policy import Signal
from whybt.strategies.strategy import Seat, SignalStrategy

BEAT_EVERY = 10 * SECOND


class Trouble(NamedTuple):
    """Something that keeps a symbol waiting. None as `message`: it is over."""

    symbol: str
    message: str | None
    lasting: bool = False


class Trader:
    """`report` is given each record once it is stored, and each change of trouble."""

    def __init__(
        self,
        plans: Sequence[Plan],
        ledger: Ledger,
        writer: LedgerWriter,
        links: Links,
        report: Callable[[Record | Trouble], None],
    ) -> None:
        self._settings, self._writer, self._links, self._report = plans[0].config.paper, writer, links, report
        self._state, self._unreported = RunState(ledger, to_trade=True), list[Record]()
        self._desks: dict[str, Desk] = {}
        for plan in plans:
            view = ledger.of(plan.config.data.symbol or "")
            state = self._state.symbols[view.market.symbol]
            ports = (self._record, writer.commit, self._feed, self._act)
            self._desks[view.market.symbol] = Desk(plan, view, state, links, *ports)
        self._troubles = {symbol: (Trouble(symbol, None), 0) for symbol in self._desks}
        # The desk whose candle backtrader is taking, or False once the run is over.
        self._turn: tuple[Desk, Candles] | Literal[False] | None = None
        self._last_beat = 0

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Trade until `should_stop`, or until a rehearsal's end."""
        if self._state.phase == "finished":
            return
        self._should_stop, desks = should_stop, self._desks.values()
        self._record(Event(self._links.data.now(), "started", detail=self._settings.model_dump_json()))
        self._cerebro = bt.Cerebro(stdstats=False, exactbars=1)
        for desk in desks:
            self._cerebro.adddata(desk.seat.feed)
        self._cerebro.setbroker(SeveralBrokers({desk.symbol: desk.broker for desk in desks}))
        seats = [desk.seat._replace(signal_at=partial(self._end_turn, desk.seat)) for desk in desks]
        self._cerebro.addstrategy(SignalStrategy, seats)
        try:
            self._cerebro.run()
        finally:
            for desk in desks:
                desk.analyst.signals.close()
        for desk in desks:
            self._record(tally(desk.market, desk.analyst.candles))
        self._record(
            Event(self._links.data.now(), "finished" if all(desk.ended for desk in desks) else "stopped")
        )
        self._store()

    def _feed(self, desk: Desk) -> Candles | Literal[False] | None:
        """Backtrader asks each feed in turn. The first call waits, and one desk has a candle."""
        if self._turn is None:
            self._turn = self._next_turn()
        return self._turn and (self._turn[1] if self._turn[0] is desk else None)

    def _end_turn(self, seat: Seat, decided_at: int) -> Signal | None:
        self._turn = None
        return seat.signal_at(decided_at)

    def _act(self, seat: Seat, at: int, signal: Signal) -> None:
        self._cerebro.runningstrats[0].act(seat, at, signal)

    def _next_turn(self) -> tuple[Desk, Candles] | Literal[False]:
        clock = self._links.clock
        for desk in self._desks.values():
            if not len(desk.seat.feed) and desk.analyst.candles:
                # Backtrader needs a last close before anything is valued. This one brings no decision.
                return desk, desk.analyst.candles[-1:]
        while True:
            self._obey()
            active = [desk for desk in self._desks.values() if not desk.ended]
            # Explanations wait while another symbol's order is due.
            self._store(explain=len(active) < 2 or all(desk.wake_at() > clock.now() for desk in active))
            if self._should_stop() or not active:
                return False
            for desk in active:
                if candle := desk.catch_up():
                    return desk, candle
            desk = min(active, key=Desk.wake_at)
            if desk.wake_at() <= clock.now() or clock.wait_until(desk.wake_at()):
                candle = desk.attempt()
                self._note(desk)
                if candle:
                    return desk, candle

    def _obey(self) -> None:
        for command in commands_after(self._writer.connection, self._state.last_command_id):
            for record in records_for(command, self._state.wallets, self._links.data.now()):
                (self._record if isinstance(record, Event) else self._desks[record.symbol].broker.post)(
                    record
                )
            for desk in self._desks.values():
                desk.heed_command()

    def _record(self, record: Record) -> None:
        self._writer.append(record)
        self._state.apply(record)
        self._unreported.append(record)

    def _store(self, *, explain: bool = True) -> None:
        self._beat()
        self._writer.commit()
        if not explain and any(state.unexplained for state in self._state.symbols.values()):
            return
        for desk in self._desks.values():
            for explanation in desk.analyst.owed():
                self._record(explanation)
        self._writer.commit()
        for record in self._unreported:
            self._report(record)
        self._unreported.clear()

    def _beat(self) -> None:
        if abs(now() - self._last_beat) >= BEAT_EVERY:
            self._last_beat = now()
            lasting = (trouble.message for trouble, _ in self._troubles.values() if trouble.lasting)
            beat(self._writer.connection, Heartbeat(now(), next(lasting, None)))

    def _note(self, desk: Desk) -> None:
        (before, since), local_now = self._troubles[desk.symbol], self._links.clock.now()
        since = since if before.message else local_now
        message = f"{desk.symbol}: {desk.trouble}" if desk.trouble and len(self._desks) > 1 else desk.trouble
        trouble = Trouble(
            desk.symbol, message, bool(message) and local_now - since > self._settings.deadline * SECOND
        )
        self._troubles[desk.symbol] = trouble, since
        if trouble != before:
            self._last_beat = 0
            self._report(trouble)

"""Signals a candle at a time, equal to a replay's."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from whybt.engine.plan import Plan, signals_of
from whybt.market.candles import Candles
from whybt.market.times import Period, readable
from whybt.signals.table import FeatureTable, GrowingTable
from whybt.signals.walk_forward import Fit, Memory, WalkForward
from whybt.strategies.policy import Signal


class Current(NamedTuple):
    id: int
    fit: Fit


class StepwiseSignals:
    """`adopt` is told of each model as it takes over.

    A fit with a delay runs in the background. If there is a `tell_late`, it is told of a fit that is not done in
    time or has failed, and the previous model decides meanwhile. Otherwise the decision waits, or the error is raised.
    """

    def __init__(
        self,
        plan: Plan,
        table: FeatureTable,
        adopt: Callable[[Current], None],
        tell_late: Callable[[str], None] | None = None,
    ) -> None:
        self._plan, self._growing, self._adopt, self._tell_late = plan, GrowingTable(table), adopt, tell_late
        self.current: Current | None = None
        self._fitting: Future[Fit] | None = None
        self._closed, self._told = False, set[str | None]()
        self._memory = Memory()

    @property
    def table(self) -> FeatureTable:
        return self._growing.table

    @property
    def walk(self) -> WalkForward:
        return self._plan.walk_forward(self.table, self._memory)

    def extend(self, candle: Candles) -> None:
        self._growing.extend(candle)

    def signal(self) -> Signal:
        """On the newest candle, with a new model if one is due."""
        table, current = self.table, self.current
        decided_at, lead = table.candles.last_close_time, self._plan.panel.delay * table.candles.timeframe
        if not current or decided_at >= current.fit.period.end:
            current = self._take_over(self.walk, decided_at)
        if lead and not self._fitting and decided_at + lead >= current.fit.period.end:
            walk = self.walk
            self._start(walk, walk.fit_time(max(decided_at, current.fit.period.end)))
        newest = slice(len(table.candles) - 1, len(table.candles))
        return signals_of(self._plan.config, table, newest, current.id, current.fit.models)[0]

    def close(self) -> None:
        """Give up a fit that is under way."""
        self._closed = True

    def _take_over(self, walk: WalkForward, decided_at: int) -> Current:
        current, due = self.current, walk.fit_time(decided_at)
        if not (current and self._tell_late):
            fit = self._awaited(walk, due, decided_at)
        else:
            try:
                ready = self._ready(walk, due)
                trouble = None if ready else "is late"
            except Exception as error:  # A position must keep its exits, whatever became of the fit.
                ready = self._fitting = None
                trouble = f"failed ({error}), and is tried again at each candle"
            if not ready:
                if trouble not in self._told:
                    self._tell_late(f"The model of {readable(due)} {trouble}")
                self._told.add(trouble)
                return current
            late = Period(decided_at, max(ready.period.end, decided_at + 1))
            fit = replace(ready, period=late) if self._told or decided_at >= ready.period.end else ready
        self._fitting, self._told = None, set()
        walk.forget_settled(fit.window.end)
        self.current = Current(current.id + 1 if current else 1, fit)
        self._adopt(self.current)
        return self.current

    def _ready(self, walk: WalkForward, due: int) -> Fit | None:
        if not self._plan.panel.delay:
            return walk.fit(due)
        fitting = self._fitting or self._start(walk, due)
        return fitting.result() if fitting.done() else None

    def _awaited(self, walk: WalkForward, due: int, decided_at: int) -> Fit:
        fit = self._fitting.result() if self._fitting else walk.fit(due)
        # A gap in the candles can outlast the model that was being fitted.
        return fit if decided_at < fit.period.end else walk.fit(due)

    def _start(self, walk: WalkForward, fitted_at: int) -> Future[Fit]:
        worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="whybt-fit")
        self._fitting = worker.submit(walk.fit, fitted_at, self._stop_if_closed)
        worker.shutdown(wait=False)
        return self._fitting

    def _stop_if_closed(self, done: int, total: int) -> None:
        if self._closed:
            raise CancelledError

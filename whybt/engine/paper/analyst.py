"""The candles, models and explanations of one symbol of a paper run, each stored as it comes."""

from collections.abc import Callable

from whybt.engine.journal import (
    Explanations,
    candle_records,
    check_same,
    model_records,
    restore_own,
    stored_state,
    trained_on,
)
from whybt.engine.paper.state import State
from whybt.engine.plan import Plan
from whybt.engine.stepwise import Current, StepwiseSignals
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Event, Explanation, Record, StoredModel
from whybt.ledger.schema import TABLES
from whybt.market.candles import Candles
from whybt.market.joining import Follower
from whybt.market.times import Period
from whybt.signals.panel import Models
from whybt.signals.selection import choice_time, trials_of
from whybt.signals.walk_forward import Fit
from whybt.strategies.policy import Signal


class Analyst:
    def __init__(
        self,
        plan: Plan,
        ledger: Ledger,
        state: State,
        record: Callable[[Record], None],
        now: Callable[[], int],
    ) -> None:
        self._plan, self._ledger, self._state, self._record, self._now = plan, ledger, state, record, now
        self._symbol = ledger.market.symbol
        self._explanations = Explanations(plan.config, plan.panel.features, plan.explainers)
        # A rehearsal's clock skips the time that a fit would have had.
        tell_late = self._tell_late if ledger.header.mode == "paper" else None
        self.signals = StepwiseSignals(plan, plan.table(ledger.candles()), self._adopt, tell_late)
        self._follower = Follower(plan.config.data)
        if state.model:
            self.signals.current = Current(state.model.id, self._restored(state.model))
            if plan.config.filter.selects:
                self._recall_choice(state.model, self.signals.current.fit.models)
            if state.decision:
                check_same(self.signals.current.fit.models, self.signals.table, state.decision)

    @property
    def candles(self) -> Candles:
        return self.signals.table.candles

    def store(self, candle: Candles) -> None:
        before = self.candles
        candle, faults = self._follower.join(candle, before)
        self.signals.extend(candle)
        for record in candle_records(self._symbol, candle, before):
            self._record(record)
        if (fault := " ".join(faults) or None) != self._state.table_fault:
            self._record(Event(self._now(), "outside", detail=fault, symbol=self._symbol))

    def signal_on(self, candle: Candles) -> Signal:
        self.store(candle)
        return self.signals.signal()

    def owed(self) -> list[Explanation]:
        """The explanations that trades still lack, also from before a restart."""
        found, current = [], self.signals.current
        for decision, stored in self._state.unexplained.values():
            fit = current.fit if current and current.id == stored.id else self._restored(stored)
            found += self._explanations.of([decision], self.signals.table, fit.models, fit.window)[0]
        return found

    def _recall_choice(self, newest: StoredModel, models: Models) -> None:
        """The next choice needs the last one's trials, and the models since. None is fitted again."""
        walk, chosen_at = self.signals.walk, choice_time(self._plan.config.filter, newest.trained_until)
        walk.memory.trials |= {each.start: each for each in trials_of(models.facts)}
        for stored in self._ledger.read(StoredModel, TABLES[StoredModel].c.decides_until > chosen_at):
            walk.remember(self._restored(stored).models, stored.trained_until)

    def _restored(self, stored: StoredModel) -> Fit:
        models = restore_own(stored_state(self._ledger, stored), stored, self._plan, self.signals.table)
        return Fit(Period(stored.decides_from, stored.decides_until), trained_on(stored), stored.rows, models)

    def _adopt(self, current: Current) -> None:
        state, model = model_records(self._plan, self._symbol, *current)
        if state.hash not in self._state.hashes:
            self._record(state)
        self._record(model)

    def _tell_late(self, what: str) -> None:
        self._record(Event(self._now(), "late_fit", detail=what, symbol=self._symbol))

"""Walk-forward fitting: each period is traded by models that saw only what was known at its start."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from whybt.market.spans import Span
from whybt.market.times import WEEK, Period
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.gate import CHOICE, TRIALS
from whybt.signals.panel import Models, Panel
from whybt.signals.schedule import Schedule
from whybt.signals.selection import MonthTrial, choice_time, chosen, months_before
from whybt.signals.table import FeatureTable
from whybt.signals.training import NothingToLearnError, ScoreTrials, Training

# A part of each fit holds Python's lock, so more threads would only wait.
_MOST_THREADS = 4

Report = Callable[[int, int], None]


def _unreported(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Fit:
    """Models that decide in `period`, fitted on `rows` rows decided in `window`."""

    period: Period
    window: Period
    rows: int
    models: Models


@dataclass
class Memory:
    """What a filter that chooses its edge has worked out on one market, so that nothing is fitted twice.

    `models` are by fit time, and `trials` by the month's start. A month that could not be traded has None.
    """

    models: dict[int, Models] = field(default_factory=dict)
    trials: dict[int, MonthTrial | None] = field(default_factory=dict)


class WalkForward:
    def __init__(
        self,
        table: FeatureTable,
        panel: Panel,
        schedule: Schedule,
        score_trials: ScoreTrials,
        causal_filter: CausalFilter | None = None,
        memory: Memory | None = None,
    ) -> None:
        self._filter, self.memory = causal_filter or CausalFilter(edges=()), memory or Memory()
        self.table, self.candles = table, table.candles
        self._panel, self._schedule, self._score_trials = panel, schedule, score_trials
        self._refit = Span.parse(schedule.refit, table.candles.timeframe)
        self._delay = panel.delay * table.candles.timeframe
        self.trained_until = max(
            (each.trained_until for each in panel.providers if each.trained_until), default=None
        )

    def earliest_start(self) -> int:
        """The first time at which a model can decide. It may lie beyond the candles."""
        return max(self._earliest_fit + self._delay, self.trained_until or self._earliest_fit)

    def fit_time(self, decided_at: int) -> int:
        """When the models that decide at `decided_at` are fitted."""
        return self._refit.period_of(decided_at - self._delay).start

    def fit_times(self, trading: Period) -> list[int]:
        """The fit times of the models that have a decision in `trading`."""
        candles, starts = self.candles, self._refit.cover(Period(self.fit_time(trading.start), trading.end))
        return [
            each.start
            for each in starts
            if candles[candles.decided_in(self._tenure(each.start).overlap(trading))]
        ]

    def fit(self, fitted_at: int, progress: Report = _unreported) -> Fit:
        return self._with_choice(fitted_at, self.fit_models(fitted_at, progress), progress)

    def fit_models(self, fitted_at: int, progress: Report = _unreported) -> Fit:
        """Without the choice of an edge, which needs the models of earlier months too."""
        # A provider that learns nothing can start in the middle of a period.
        known_at = max(fitted_at, self._earliest_fit)
        table = self.table.known_at(known_at)
        signal = self._panel.signal
        window = self._schedule.window(known_at)
        training = Training(
            signal, table, self._schedule, known_at, self._earliest_fit, self._score_trials, progress
        )
        rows = len(table.candles[table.candles.settled_in(window, signal.horizon)]) if signal.min_rows else 0
        models = self.memory.models.get(fitted_at) or self._panel.fit(training, self._filter.bootstrap)
        if self._filter.selects:
            self.memory.models[fitted_at] = models
        return Fit(self._tenure(fitted_at), window, rows, models)

    def fit_each(self, times: Sequence[int], progress: Report) -> Iterator[Fit]:
        """In order, and on every core if the providers allow it."""
        fit, choose = (
            partial(self.fit_models, progress=progress),
            partial(self._with_choice, progress=progress),
        )
        if not all(provider.thread_safe for provider in self._panel.providers):
            yield from map(choose, times, map(fit, times), strict=True)
            return
        from joblib import cpu_count

        with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS), "whybt-fit") as threads:
            yield from map(choose, times, threads.map(fit, times), strict=True)

    def trials_before(self, chosen_at: int, progress: Report = _unreported) -> list[MonthTrial]:
        """Those on which the edge is chosen then. They do not depend on where a run starts."""
        months, known = months_before(self._filter, chosen_at, self.earliest_start()), self.memory.trials
        missing = [month for month in months if month.start not in known]
        for done, month in enumerate(missing, start=1):
            known[month.start] = self._trial(month, progress)
            progress(done, len(missing))
        return [trial for month in months if (trial := known[month.start])]

    def remember(self, models: Models, trained_until: int) -> None:
        """Models that were fitted before, such as a stored run's."""
        self.memory.models[self._refit.period_of(trained_until).start] = models

    def forget_settled(self, fitted_at: int) -> None:
        """Drop the models that no later choice needs, since their months' trials are known."""
        first = self.fit_time(choice_time(self._filter, fitted_at))
        self.memory.models = {time: each for time, each in self.memory.models.items() if time >= first}

    def _with_choice(self, fitted_at: int, fit: Fit, progress: Report) -> Fit:
        if not self._filter.selects:
            return fit
        trials = self.trials_before(chosen_at := choice_time(self._filter, fitted_at), progress)
        facts = {**fit.models.facts, CHOICE: chosen(self._filter, chosen_at, trials), TRIALS: trials}
        return replace(fit, models=replace(fit.models, facts=facts))

    def _trial(self, month: Period, progress: Report) -> MonthTrial | None:
        """From what was known at the month's end."""
        rows, scores, decisions = self.candles.settled_in(month), [], Counter[str]()
        if rows.stop <= rows.start:
            return None
        try:
            fits = [self.fit_models(time, progress) for time in self.fit_times(month)]
        except NothingToLearnError:
            return None
        for fit in fits:
            own, signal = self.candles.decided_in(fit.period.overlap(month)), fit.models.signal
            if (own := slice(own.start, min(own.stop, rows.stop))).start < own.stop:
                scores.append(signal.score(self.table.inputs(signal.layout, own)))
                decisions.update(dict.fromkeys(fit.models.gate(self._filter).counted, len(scores[-1])))
        [gain] = self._score_trials(self.candles, rows, np.concatenate(scores)[None], self._panel.signal.unit)
        edges = sorted(name for name, count in decisions.items() if 2 * count > rows.stop - rows.start)
        return MonthTrial(month.start, float(gain), edges)

    def _tenure(self, fitted_at: int) -> Period:
        return Period(fitted_at + self._delay, self._refit.period_of(fitted_at).end + self._delay)

    @cached_property
    def _earliest_fit(self) -> int:
        candles, providers = self.candles, self._panel.providers
        warm_up = self.table.warm_up + max(each.lookback or 1 for each in providers) - 1
        known = min(warm_up, len(candles) - 1)
        first_row = int(candles.time[known]) + (warm_up - known + 1) * candles.timeframe
        if not any(each.min_rows for each in providers):
            return first_row
        # A window's length varies only with the lengths of its months, so the search can start this late.
        length = first_row - self._schedule.window(first_row).start
        period = self._refit.period_of(first_row + max(0, length - WEEK - candles.timeframe))
        while self._schedule.window(period.start).start <= first_row - candles.timeframe:
            period = self._refit.period_of(period.end)
        return period.start

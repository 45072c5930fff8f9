"""Walk-forward fitting: each period is traded by models that saw only what was known at its start."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

from whybt.market.spans import Span
from whybt.market.times import WEEK, Period
from whybt.signals.panel import Models, Panel
from whybt.signals.schedule import Schedule
from whybt.signals.table import FeatureTable
from whybt.signals.training import ScoreTrials, Training

# A part of each fit holds Python's lock, so more threads would only wait.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Fit:
    """Models that decide in `period`, fitted on `rows` rows decided in `window`."""

    period: Period
    window: Period
    rows: int
    models: Models


class WalkForward:
    def __init__(
        self, table: FeatureTable, panel: Panel, schedule: Schedule, score_trials: ScoreTrials
    ) -> None:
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

    def fit(self, fitted_at: int, progress: Callable[[int, int], None] = lambda done, total: None) -> Fit:
        # A provider that learns nothing can start in the middle of a period.
        known_at = max(fitted_at, self._earliest_fit)
        table = self.table.known_at(known_at)
        signal = self._panel.signal
        window = self._schedule.window(known_at)
        training = Training(
            signal, table, self._schedule, known_at, self._earliest_fit, self._score_trials, progress
        )
        rows = len(table.candles[table.candles.settled_in(window, signal.horizon)]) if signal.min_rows else 0
        return Fit(self._tenure(fitted_at), window, rows, self._panel.fit(training))

    def fit_each(self, times: Sequence[int], progress: Callable[[int, int], None]) -> Iterator[Fit]:
        """In order, and on every core if the providers allow it."""
        fit = partial(self.fit, progress=progress)
        if not all(provider.thread_safe for provider in self._panel.providers):
            yield from map(fit, times)
            return
        from joblib import cpu_count

        with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS), "whybt-fit") as threads:
            yield from threads.map(fit, times)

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

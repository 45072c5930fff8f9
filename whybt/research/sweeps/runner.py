"""Runs rows: it hands their fits and their scoring to the workers, and stores each result as it comes."""

import math
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, pairwise
from typing import Any

from whybt.engine.history import Progress
from whybt.errors import InputError
from whybt.market.times import Period
from whybt.research.sweeps.fitting import FittedPart, Signals, fit_part
from whybt.research.sweeps.scoring import Entrant, Result, score_rows
from whybt.research.sweeps.store import Store, Terms, Trial
from whybt.research.sweeps.survey import Row
from whybt.research.sweeps.workers import Job, Workers
from whybt.signals.provider import Provider

# Jobs are kept short, so that a kill or a lost worker costs little and all workers end together.
_FITS_A_JOB, _COSTS_A_JOB, _JOBS_A_WORKER = 12, 32, 4
_ROWS_A_JOB = {"trials": 100, "account": 4}
# Signals are remembered for later rows, such as a search's next ones.
_MOST_BYTES = 100_000_000

# A family's work: lists of jobs, each of which must be finished before the next is asked for.
Stages = Iterator[list[Job]]
# A walk-forward's signals, or why there are none.
Fitted = Signals | str


@dataclass
class _Stage:
    family: Stages
    unfinished: int


class Runner:
    """`results` has each trial that it ran, by identity. `fitted` counts the walk-forwards that it fitted."""

    def __init__(
        self, store: Store, terms: Terms, workers: Workers, provider: Provider | None, progress: Progress
    ) -> None:
        self._store, self._terms, self._workers = store, terms, workers
        self._provider, self._progress = provider, progress
        # By family and costs. Signals that do not depend on the costs have None in their place.
        self._signals: dict[tuple[str, str | None], Fitted] = {}
        self._remembered = self._expected = self._parts = self._parts_done = 0
        self.results: dict[str, Trial] = {}
        self.fitted = 0

    def expect(self, rows: int) -> None:
        self._expected += rows

    def run(self, rows: Sequence[Row]) -> None:
        families = defaultdict(list)
        for row in rows:
            families[row.family].append(row)
        parts = math.ceil(_JOBS_A_WORKER * self._workers.count / max(len(families), 1))
        self._drive(self._stages(each, parts) for each in families.values())

    def _drive(self, families: Iterator[Stages]) -> None:
        """Families that are begun come first, so that few signals are in memory and rows are stored early."""
        queued, running = deque[tuple[Job, _Stage]](), dict[Any, tuple[Job, _Stage]]()

        def advance(family: Stages) -> None:
            if jobs := next(filter(None, family), None):
                stage = _Stage(family, len(jobs))
                queued.extend((job, stage) for job in jobs)

        while True:
            while len(running) < self._workers.capacity:
                if queued:
                    entry = queued.popleft()
                    running[self._workers.submit(entry[0])] = entry
                elif family := next(families, None):
                    advance(family)
                else:
                    break
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, stage = running.pop(future)
                job.done(self._workers.result(future))
                stage.unfinished -= 1
                if not stage.unfinished:
                    advance(stage.family)

    def _stages(self, rows: list[Row], least_parts: int) -> Stages:
        first, by_costs = rows[0], defaultdict(list)
        for row in rows:
            by_costs[row.costs].append(row)
        try:
            first.period(self._terms.period)
        except InputError as error:
            self._keep(rows, [str(error)] * len(rows))
            return
        waiting = deque(by_costs.values())
        while waiting:
            if shared := self._signals.get((first.family, None)):
                yield self._score_jobs([(row, shared) for group in waiting for row in group])
                return
            lot = [waiting.popleft() for _ in range(min(_COSTS_A_JOB, len(waiting)))]
            signals = yield from self._fitted([group[0] for group in lot], least_parts)
            yield self._score_jobs([(row, signals[row.costs]) for group in lot for row in group])

    def _fitted(self, rows: list[Row], least_parts: int) -> Generator[list[Job], None, dict[str, Fitted]]:
        """The signals of one family's rows, by their costs."""
        signals = {row.costs: found for row in rows if (found := self._signals.get((row.family, row.costs)))}
        if not (missing := [row for row in rows if row.costs not in signals]):
            return signals
        # A filter that chooses its edge needs all earlier months in each job, so its costs are dealt out instead.
        if missing[0].plan.config.filter.selects:
            periods, size = [self._terms.period], math.ceil(len(missing) / least_parts)
        else:
            periods, size = self._periods(missing[0], least_parts), len(missing)
        hands = [(lot, dict[Period, FittedPart]()) for lot in batched(missing, size, strict=False)]
        yield [self._fit_job(lot, period, parts) for lot, parts in hands for period in periods]
        for lot, parts in hands:
            signals |= self._joined(lot, [parts[period] for period in periods])
        return signals

    def _periods(self, row: Row, least: int) -> list[Period]:
        """The trading period, cut where a new model takes over. The first parts are short, in case fits are slow."""
        period, delay = self._terms.period, row.plan.panel.delay * row.history.candles.timeframe
        times = row.walk().fit_times(period)
        most = min(_FITS_A_JOB, math.ceil(len(times) / least))
        cuts, place, size = [], 0, most if self._parts else 1
        while (place := place + size) < len(times):
            cuts.append(times[place] + delay)
            size = min(2 * size, most)
        return [Period(*pair) for pair in pairwise([period.start, *cuts, period.end])]

    def _fit_job(self, lot: Sequence[Row], period: Period, parts: dict[Period, FittedPart]) -> Job:
        def done(part: FittedPart) -> None:
            parts[period] = part
            self._parts_done += 1
            self._progress("Fitting", self._parts_done, self._parts)

        self._parts += 1
        first, configs = lot[0], [row.plan.config for row in lot]
        return Job(
            partial(fit_part, configs, self._provider, period, first.data), first.history, first.files, done
        )

    def _joined(self, lot: Sequence[Row], parts: list[FittedPart]) -> dict[str, Fitted]:
        def of_row(place: int, costs: str | None) -> Fitted:
            found = [part.signals[place] for part in parts]
            error = next((each for each in found if isinstance(each, str)), None)
            joined = error or Signals.joined([each for each in found if isinstance(each, Signals)])
            self._remember((lot[0].family, costs), joined)
            self.fitted += 1
            return joined

        if any(part.asked for part in parts):
            return {row.costs: of_row(place, row.costs) for place, row in enumerate(lot)}
        return dict.fromkeys((row.costs for row in lot), of_row(0, None))

    def _remember(self, key: tuple[str, str | None], signals: Fitted) -> None:
        while self._remembered > _MOST_BYTES:
            self._remembered -= _bytes(self._signals.pop(next(iter(self._signals))))
        self._remembered += _bytes(signals) - _bytes(self._signals.get(key, ""))
        self._signals[key] = signals

    def _score_jobs(self, rows: list[tuple[Row, Fitted]]) -> list[Job]:
        failed = {row: found for row, found in rows if isinstance(found, str)}
        self._keep(list(failed), failed.values())
        ready = [(row, found) for row, found in rows if isinstance(found, Signals)]
        size = max(min(_ROWS_A_JOB[self._terms.measure], math.ceil(len(ready) / self._workers.count)), 1)
        return [self._score_job(some) for some in batched(ready, size, strict=False)]

    def _score_job(self, ready: Sequence[tuple[Row, Signals]]) -> Job:
        entrants = [Entrant(row.plan.config, row.plan.thresholds, signals) for row, signals in ready]
        rows = [row for row, _ in ready]
        return Job(partial(score_rows, entrants, self._terms), rows[0].history, {}, partial(self._keep, rows))

    def _keep(self, rows: Sequence[Row], outcomes: Iterable[Result | str]) -> None:
        trials = [
            replace(row.trial, status="failed", error=outcome)
            if isinstance(outcome, str)
            else replace(row.trial, status="done", error=None, result=outcome)
            for row, outcome in zip(rows, outcomes, strict=True)
        ]
        self._store.keep(trials)
        self._store.commit()
        self.results |= {each.identity: each for each in trials}
        self._progress("Rows", len(self.results), self._expected)


def _bytes(signals: Fitted) -> int:
    """Roughly: four numbers for each decision, and a dictionary's entry for each edge."""
    return 0 if isinstance(signals, str) else 25 * len(signals.scores) + 50 * sum(map(len, signals.edges))

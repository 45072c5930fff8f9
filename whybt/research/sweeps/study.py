"""One command of a sweep: check it, fit it in with what the folder holds, and run what is missing."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from whybt.engine.history import Progress
from whybt.errors import InputError
from whybt.market.times import Period
from whybt.research.sweeps.fitting import forget_table
from whybt.research.sweeps.own_code import model_texts
from whybt.research.sweeps.runner import Runner
from whybt.research.sweeps.search import Search
from whybt.research.sweeps.sources import Sources
from whybt.research.sweeps.space import Point, Space, corners, grid
from whybt.research.sweeps.store import Folder, Measure, Store, Terms, Trial, writing
from whybt.research.sweeps.survey import Row, Survey, common_terms, described, one_of_each_family
from whybt.research.sweeps.trials import goal_of, trials_in
from whybt.research.sweeps.workers import Workers

# In a search the symbol is one more setting to choose.
_SYMBOL = "data.symbol"


class Work(NamedTuple):
    """What one command did: the rows that it scored, the earlier ones among them, and its walk-forwards."""

    scored: int
    scored_again: int
    fitted: int


@dataclass(frozen=True)
class Study:
    """Without a `search`, the whole grid. A search maximises the figure `by`."""

    survey: Survey
    space: Space
    search: Search | None
    by: str
    measure: Measure | None
    folder: Folder

    def run(self, hire: Callable[[Sequence[Row]], Workers], progress: Progress) -> Work:
        """Nothing is written before the settings are checked and the workers are reached."""
        try:
            surveyed = self._surveyed(progress)
            valid = [each for each in surveyed if isinstance(each, Row)]
            self.survey.refuse_mistakes(valid, [each for each in surveyed if isinstance(each, Trial)])
            terms, latest = common_terms(valid, list(self.space), self.measure)
            kinds = one_of_each_family(valid)
            with closing(hire(kinds)) as workers, writing(self.folder) as store:
                self.survey.sources.admit(store)
                terms = self._settle(store, terms, latest)
                runner = Runner(store, terms, workers, self.survey.sources.provider, progress)
                register, again = _Register(store, runner, self.survey.sources), self._stale(store, kinds)
                register.run(again if self.search else [*again, *surveyed])
                if self.search:
                    self._search(self.search, register)
                return Work(len(runner.results), len(again), runner.fitted)
        finally:
            forget_table()

    @property
    def _with_symbols(self) -> Space:
        return {_SYMBOL: list(self.survey.sources.configs)} | self.space

    def _surveyed(self, progress: Progress) -> list[Row | Trial]:
        points, rows = (corners if self.search else grid)(self._with_symbols), list[Row | Trial]()
        for point in points:
            rows.append(self._row(point))
            progress("Checking", len(rows), len(points))
        return rows

    def _row(self, point: Point) -> Row | Trial:
        return self.survey.row(point[_SYMBOL], {key: point[key] for key in self.space})

    def _settle(self, store: Store, asked: Terms, latest: Row | None) -> Terms:
        """The terms that suit the earlier rows too. If they are new, those rows are scored again."""
        kept = store.terms() or asked
        if (self.measure, kept.measure) == ("trials", "account"):
            raise InputError(
                f"The sweep in {self.folder} measures accounts. Leave --measure out, or use another --out."
            )
        period = Period.overlap(kept.period, asked.period)
        if period.start >= period.end:
            raise InputError("The rows have no months in common. Sweep the symbols or windows apart.")
        terms = Terms(period, "account" if "account" in (kept.measure, asked.measure) else "trials")
        if asked.period.start > kept.period.start or not store.terms():
            store.note("latest", latest and described(latest.trial))
        store.set_terms(terms)
        store.note("by", self.by)
        return terms

    def _stale(self, store: Store, asked: Sequence[Row]) -> list[Row]:
        """The earlier rows that were scored on other terms."""
        earlier = trials_in(store, self.folder)
        base_of, history_of = cache(earlier.base), cache(store.history)
        configs = [self.survey.sources.base, *(each.plan.config for each in asked)]
        named = {text for each in configs for text in model_texts(each)}
        rows = (
            self.survey.again(each, base_of(each.symbol), history, named)
            for each in earlier.trials
            if each.status == "stale" and (history := history_of(each.history))
        )
        return list(filter(None, rows))

    def _search(self, search: Search, register: _Register) -> None:
        def evaluate(points: Sequence[Point]) -> list[float | None]:
            trials = register.run(list(map(self._row, points)), expected=True)
            return [goal_of(each, self.by) if each.result else None for each in trials]

        register.runner.expect(search.trials)
        search.run(self._with_symbols, evaluate)


class _Register:
    """Gives each distinct trial its number. Rows that a killed command never began are dropped."""

    def __init__(self, store: Store, runner: Runner, sources: Sources) -> None:
        self._store, self.runner, self._sources, stored = store, runner, sources, store.trials()
        store.forget(each for each in stored if each.status == "pending")
        self._known = {each.identity: each for each in stored if each.status != "pending"}
        self._taken, self._next = {each.row for each in self._known.values()}, 1

    def run(self, rows: Sequence[Row | Trial], *, expected: bool = False) -> list[Trial]:
        """What failed in an earlier command is tried once more, as the cause may be gone.

        Rows that are `expected` were counted in the progress already.
        """
        self._sources.admit(self._store)
        due, trials = dict[str, Row](), [each.trial if isinstance(each, Row) else each for each in rows]
        for row, trial in zip(rows, trials, strict=True):
            known = self._known.get(trial.identity) or self._enter(trial)
            if isinstance(row, Row) and known.status != "done" and known.identity not in self.runner.results:
                due[known.identity] = replace(row, trial=known)
        self._store.commit()
        self.runner.expect(len(due) - len(rows) if expected else len(due))
        self.runner.run(list(due.values()))
        return [self.runner.results.get(each.identity) or self._known[each.identity] for each in trials]

    def _enter(self, trial: Trial) -> Trial:
        # The lowest free number, which for a resumed command is the one that the row had before.
        while self._next in self._taken:
            self._next += 1
        self._taken.add(self._next)
        self._known[trial.identity] = trial = replace(trial, row=self._next)
        self._store.keep([trial])
        return trial

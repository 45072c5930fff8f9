"""Every trial that a sweep's folder holds. Reading them imports none of the user's code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.engine.config import Config, load_config
from whybt.engine.history import History
from whybt.errors import InputError, suggest
from whybt.market.outside import ONCHAIN
from whybt.market.times import DAY, Period, iso
from whybt.plugins import STORED
from whybt.research.sweeps.store import Folder, Store, Terms, Trial, reading

# What rows can be ranked by, and a search can aim for. More is better.
GOALS = ("mean_return_all_months", "sharpe", "total_return")


@dataclass(frozen=True, eq=False)
class Trials:
    """`facts` hold each symbol's config, the terms, and what the last command asked for."""

    folder: Folder
    terms: Terms
    trials: list[Trial]
    facts: dict[str, Any]

    @property
    def tried(self) -> int:
        """How many rows were ever tried, whatever came of them."""
        return sum(each.status != "pending" for each in self.trials)

    @property
    def synthetic(self) -> bool:
        return bool(self.facts.get("synthetic"))

    @cached_property
    def done(self) -> list[Trial]:
        return [each for each in self.trials if each.status == "done"]

    @cached_property
    def months(self) -> list[str]:
        return sorted({month for each in self.done for month in _result(each)["months"]["month"]})

    @cached_property
    def returns(self) -> Floats:
        """A row for each of `done`, a column for each of `months`. An idle month is 0."""
        return self._monthly("return")

    @cached_property
    def buy_and_hold(self) -> Floats:
        """The same for holding each row's symbol, at its costs."""
        return self._monthly("buy_and_hold")

    def ranked(self, by: str | None = None) -> list[Trial]:
        """Those that are done, best first: by default as the last command asked. A tie goes to the earlier row."""
        check_goal(goal := by or self.facts["by"])
        return sorted(self.done, key=lambda each: -goal_of(each, goal))

    def best(self, by: str | None = None) -> Trial | None:
        return next(iter(self.ranked(by)), None)

    def trial(self, row: int) -> Trial:
        for each in self.trials:
            if each.row == row:
                return each
        raise InputError(f"The sweep has no row {row}. whybt rows lists its {len(self.trials):,} rows.")

    def history(self, row: int) -> History:
        trial = self.trial(row)
        with reading(self.folder) as store:
            found = store.history(trial.history)
        if not found:
            raise InputError(f"Row {row} is not a valid config: {trial.error}")
        return found

    def config(self, row: int) -> Config:
        """The config whose backtest on `history(row)` gives the row's figures."""
        trial = self.trial(row)
        tables, dates = tables_in(self.history(row)), {"data": dates_of(self.terms.period)}
        return with_tables(load_config(self.base(trial.symbol), trial.settings, dates), tables)

    def base(self, symbol: str) -> Config:
        """A symbol's config before any setting is varied."""
        return Config.model_validate(self.facts[f"config {symbol}"], context=STORED)

    def _monthly(self, key: str) -> Floats:
        series, place = np.zeros((len(self.done), len(self.months))), np.array(self.months).searchsorted
        for row, trial in zip(series, self.done, strict=True):
            months = _result(trial)["months"]
            row[place(months["month"])] = months[key]
        return series


def read_trials(folder: Folder) -> Trials:
    with reading(folder) as store:
        return trials_in(store, folder)


def trials_in(store: Store, folder: Folder) -> Trials:
    if not (terms := store.terms()):
        raise InputError(f"The sweep in {folder} has no rows yet. Run its command again.")
    return Trials(folder, terms, store.trials(), store.facts())


def check_goal(by: str) -> None:
    if by not in GOALS:
        raise InputError(f"Rows cannot be ranked by {by!r}. {suggest(by, GOALS)}")


def goal_of(trial: Trial, by: str) -> float:
    """A row that never traded has no Sharpe ratio, and counts as 0."""
    return _result(trial)["figures"][by] or 0.0


def dates_of(period: Period) -> dict[str, str]:
    """Days where they say it exactly, and otherwise instants."""
    start, end = iso(period.start), iso(period.end - 1)
    return {
        "start": start if period.start % DAY else start[:10],
        "end": end if period.end % DAY else end[:10],
    }


def tables_in(history: History) -> list[str]:
    return history.candles.outside.tables if history.candles.outside else []


def with_tables(config: Config, names: list[str]) -> Config:
    """`config` with only these of its outside tables."""
    kept = {
        "onchain": config.data.onchain if ONCHAIN in names else None,
        "tables": {name: table for name, table in config.data.tables.items() if name in names},
    }
    return config.model_copy(update={"data": config.data.model_copy(update=kept)})


def _result(trial: Trial) -> dict[str, Any]:
    assert trial.result
    return trial.result

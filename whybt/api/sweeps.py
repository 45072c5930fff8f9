"""Sweeps from Python."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from whybt.errors import InputError, suggest
from whybt.ledger.export import as_text
from whybt.paths import user_path
from whybt.reports.sweeps import sweep_text
from whybt.research.sweeps.search import MOST_TRIALS, Search
from whybt.research.sweeps.space import Interval, Vary, space_of, written
from whybt.research.sweeps.store import Folder, Measure
from whybt.research.sweeps.summary import FIGURES, summary_of
from whybt.research.sweeps.trials import GOALS, check_goal, read_trials

if TYPE_CHECKING:
    import pandas as pd

    from whybt.api.runs import Run
    from whybt.engine.config import Config, ConfigSource, Overrides
    from whybt.engine.symbols import Data
    from whybt.ledger.location import RunLocation
    from whybt.research.sweeps.survey import Row
    from whybt.research.sweeps.workers import Workers
    from whybt.signals.provider import Provider

_MOST_WORKERS = 512


def sweep(
    config: ConfigSource = None,
    *,
    vary: Vary = (),
    data: Data = None,
    start: str | date | None = None,
    end: str | date | None = None,
    out: Folder | None = None,
    overrides: Overrides = (),
    trials: int | None = None,
    seed: int = 0,
    by: str = GOALS[0],
    measure: Measure | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    provider: Provider | None = None,
    progress: bool = True,
) -> Sweep:
    """Score many settings on the same months, and keep every trial. The same call resumes a sweep.

    Parameters
    ----------
    config, data, start, end, overrides, provider, progress
        As for `backtest`. With several symbols, each row trades one of them.
    vary
        Each setting's values, as in `{"account.fee": [0, 0.001], "rule.entry": "0.5:0.6:0.02"}`.
    out
        The sweep's folder. Rows that it holds are kept. Default: runs/sweep, or runs/sweep-CONFIG.
    trials, seed
        Search with Optuna for this many trials, in place of the whole grid.
    by
        What rows are ranked by, and a search maximises: mean_return_all_months, sharpe or total_return.
    measure
        "trials" for monthly trials, or "account" for backtrader's account. Default: trials, unless a row has
        stops, sizing or guards.
    workers
        How many processes to use. Default: one for each core, unless the sweep is tiny.
    cluster
        A Dask scheduler's address.
    """
    from whybt.api.backtests import date_range, history_of
    from whybt.engine.config import load_config
    from whybt.engine.plan import Plan
    from whybt.reports.progress import progress_bars
    from whybt.research.sweeps.sources import Sources
    from whybt.research.sweeps.study import Study
    from whybt.research.sweeps.survey import Survey

    space = space_of(vary)
    _check(trials, seed, by, measure, workers)
    if cluster is not None and workers:
        raise InputError("--workers is for this machine. A cluster has its own.")
    base = load_config(config, overrides, date_range(start, end))
    base = base if provider is None else Plan.of(base, provider).config
    if isinstance(symbols := space.pop("data.symbol", None), Interval):
        raise InputError("data.symbol takes a list, like BTC/USDT,ETH/USDT.")
    named = f"-{Path(config).stem}" if isinstance(config, str | os.PathLike) else ""
    folder = f"runs/sweep{named}" if out is None else out
    sources = Sources(base, data, symbols, partial(history_of, progress=progress), folder, provider)
    if not space and len(sources.configs) == 1:
        raise InputError(
            "There is nothing to sweep. Add a setting's values, like --vary account.fee=0,0.001."
        )
    search = Search(trials, seed) if trials else None
    study = Study(Survey(sources), space, search, by, measure, folder)
    with progress_bars(enabled=progress) as report:
        work = study.run(partial(_hire, workers, cluster, provider), report)
    found = Sweep(folder, trust_code=True, provider=provider)
    found.work = work._asdict()
    return found


class Sweep:
    """A stored sweep. Print it for its best rows.

    Parameters
    ----------
    trust_code
        Import the providers, features and explainers that the sweep names, when a row is rerun.
    provider
        The object that the sweep was made with, if it was given one. This trusts the sweep's code too.
    """

    def __init__(self, folder: Folder, *, trust_code: bool = False, provider: Provider | None = None) -> None:
        self.trials, self.folder = read_trials(folder), user_path(folder)
        self._trusted, self._provider = trust_code or provider is not None, provider
        self.work: dict[str, int] | None = None

    def __repr__(self) -> str:
        return sweep_text(self.summary())

    def summary(self, by: str | None = None) -> dict[str, Any]:
        """What --json prints: the terms, and every row, best first."""
        return summary_of(self.trials, by) | {"work": self.work}

    def rows(self, by: str | None = None) -> pd.DataFrame:
        """Every row, best first and indexed by its number, with a column for each varied setting."""
        import pandas as pd

        summary = self.summary(by)
        figures = FIGURES[summary["measure"]]
        columns = ["row", "symbol", *summary["varied"], "status", *figures, "error", "synthetic"]
        rows = [each | each["settings"] | {"synthetic": summary["synthetic"]} for each in summary["rows"]]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(figures, float)).set_index("row")

    def returns(self) -> pd.DataFrame:
        """Monthly returns, with a column for each row that has them."""
        import pandas as pd

        months = pd.PeriodIndex(self.trials.months, freq="M", name="month")
        rows = [each.row for each in self.trials.done]
        return pd.DataFrame(self.trials.returns.T, months, pd.Index(rows, name="row"))

    def to_csv(self, by: str | None = None) -> str:
        """Text that a spreadsheet would run as a formula starts with an apostrophe."""
        rows = self.rows(by).map(
            lambda value: as_text(written(value) if isinstance(value, list | dict) else value)
        )
        return rows.rename(columns=lambda name: as_text(name)).to_csv(lineterminator="\n")

    def config(self, row: int) -> Config:
        """A row's whole config, on the sweep's months."""
        return self.trials.config(row)

    def rerun(
        self, row: int, *, out: RunLocation | None = None, overwrite: bool = False, progress: bool = True
    ) -> Run:
        """Backtest a row on the sweep's own candles, and explain every trade. Default `out`: FOLDER/row-N."""
        from whybt.api.backtests import run_backtest
        from whybt.api.runs import Run
        from whybt.engine.plan import Plan
        from whybt.plugins import trusting
        from whybt.research.sweeps.sources import refuse_edited_code

        with trusting(self._trusted):
            plan = Plan.of(self.config(row), self._provider)
        refuse_edited_code(plan.config, self.trials.facts, self._provider)
        out = self.folder / f"row-{row}" if out is None else out
        stored = run_backtest([(plan, self.trials.history(row))], out, overwrite, progress)
        return Run(stored, trust_code=self._trusted, provider=self._provider)


def _check(trials: int | None, seed: int, by: str, measure: str | None, workers: int | None) -> None:
    check_goal(by)
    if measure not in (None, *get_args(Measure)):
        raise InputError(f"{measure!r} is not a measure. {suggest(measure, get_args(Measure))}")
    if seed and trials is None:
        raise InputError("--seed is the seed of a search, so it needs --trials. A model's own is model.seed.")
    limits = (
        ("trials", trials, 1, MOST_TRIALS),
        ("seed", seed, 0, 2**32 - 1),
        ("workers", workers, 1, _MOST_WORKERS),
    )
    for name, value, least, most in limits:
        if value is not None and not (isinstance(value, int) and least <= value <= most):
            raise InputError(f"--{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def _hire(count: int | None, address: str | None, provider: Provider | None, rows: Sequence[Row]) -> Workers:
    from whybt.research.sweeps.cluster import Cluster
    from whybt.research.sweeps.own_code import model_texts
    from whybt.research.sweeps.workers import Cores, Workers

    # No other process can import the running script or notebook.
    names = [name for row in rows for name in model_texts(row.plan.config)]
    names += map(str, provider.features if provider else ())
    in_script = any(name.startswith("__main__:") for name in names)
    if address is None:
        return Workers() if count == 1 or in_script else Cores(count)
    if in_script or provider is not None:
        raise InputError(
            "A cluster's workers import your code. Put it in a module, and name it as module:name."
        )
    return Cluster(address)

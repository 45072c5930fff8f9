"""Is a strategy's result skill or luck?"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.api.backtests import date_range, history_of, plan_each
from whybt.api.files import claim
from whybt.engine.config import ConfigSource, Overrides, load_config
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.engine.recall import Recall
from whybt.engine.symbols import Data
from whybt.errors import InputError
from whybt.ledger.records import market_rules
from whybt.paths import user_path
from whybt.plugins import trusting
from whybt.reports.progress import progress_bars
from whybt.reports.robustness import robustness_text
from whybt.reports.robustness_page import write_robustness
from whybt.research.robustness.study import Study, fitted
from whybt.research.robustness.tracks import pinned
from whybt.research.robustness.tried import Tried
from whybt.research.sweeps.sources import refuse_edited_code
from whybt.research.sweeps.trials import Trials, read_trials
from whybt.signals.provider import Provider

if TYPE_CHECKING:
    import pandas as pd

_MOST_TRIALS = 10**9


@dataclass(frozen=True, repr=False)
class Robustness:
    """Print it for the page of text. `document` is what `whybt robustness --json` prints."""

    document: dict[str, Any]
    _curves: dict[str, Any]

    def __repr__(self) -> str:
        return robustness_text(self.document)

    @property
    def verdict(self) -> str:
        """One of edge, edge_before_costs, no_edge_shown and cannot_tell."""
        return str(self.document["verdict"])

    def spread(self) -> pd.DataFrame:
        """The result under each other setting."""
        import pandas as pd

        return pd.DataFrame(self.document["spread"].get("rows", []))

    def report(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one offline HTML page, with charts."""
        claim(path := user_path(out), overwrite)
        return write_robustness(path, self.document, self._curves)


def robustness(
    config: ConfigSource = None,
    *,
    data: Data = None,
    start: str | date | None = None,
    end: str | date | None = None,
    overrides: Overrides = (),
    provider: Provider | None = None,
    trials: int = 1,
    sweep: str | os.PathLike[str] | None = None,
    row: int | None = None,
    trust_code: bool = False,
    refit: bool | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Robustness:
    """Test whether a strategy has an edge. The strategy and its candles are given as to `backtest`.

    Parameters
    ----------
    trials
        How many configs you tried by hand, this one included. The p-values allow for them.
    sweep
        A sweep's folder, whose rows count as tried too. With no `config` or `data`, its top row is judged.
    row, trust_code
        Judge this row of the sweep instead. Import the code that the row names.
    refit
        Whether to vary the settings that need every model fitted again. By default, only if that is quick.
    seed
        Of the resampling.
    """
    _check(trials, seed)
    swept = None if sweep is None else read_trials(sweep)
    if swept and config is None and data is None:
        if start or end or overrides:
            raise InputError(
                "A sweep's row is judged as it was run. To change it, give a config or --data too."
            )
        if not (chosen := swept.best(swept.facts["by"]) if row is None else swept.trial(row)):
            raise InputError("No row of the sweep has a result. whybt rows says why.")
        part = _row_of(swept, chosen.row, provider, trust_code)
        return _studied([part], Tried(trials, swept, chosen), refit, seed, progress)
    if row is not None:
        raise InputError("--row picks a row of a sweep. Give it with --sweep, and with no config or --data.")
    planned = plan_each(load_config(config, overrides, date_range(start, end)), data, provider)
    parts = [(plan, history_of(plan.config, frame, progress)) for plan, frame in planned]
    return _studied(parts, Tried(trials, swept), refit, seed, progress)


def of_stored(recalls: Sequence[Recall], *, trials: int, refit: bool | None, seed: int) -> Robustness:
    """Of a backtest with a stored run's candles, settings and span."""
    _check(trials, seed)
    if recalls[0].ledger.header.mode == "plugin":
        raise InputError(
            "Your own strategy made this run's orders, so whybt cannot replay it to test its robustness. "
            "whybt robustness tests its signal under whybt's rule."
        )
    parts = []
    for recall in recalls:
        market, candles = recall.ledger.market, recall.ledger.candles()
        origin = market.source, int(candles.time[0]), market.synthetic, tuple(json.loads(market.notes))
        history = History(market.symbol, candles, *origin, market_rules(market))
        parts.append((pinned(recall.plan, recall.ledger.trading()), history))
    return _studied(parts, Tried(trials), refit, seed, progress=True)


def _row_of(swept: Trials, row: int, provider: Provider | None, trust_code: bool) -> tuple[Plan, History]:
    with trusting(trust_code or provider is not None):
        plan = Plan.of(swept.config(row), provider)
    refuse_edited_code(plan.config, swept.facts, provider)
    return plan, swept.history(row)


def _studied(
    parts: Sequence[tuple[Plan, History]], tried: Tried, refit: bool | None, seed: int, progress: bool
) -> Robustness:
    with progress_bars(enabled=progress) as report:
        study = Study(fitted(parts, report), tried, seed)
        return Robustness(study.document(refit, report), study.curves())


def _check(trials: int, seed: int) -> None:
    if not 1 <= trials <= _MOST_TRIALS:
        raise InputError(
            f"trials counts this config too, so it is from 1 to {_MOST_TRIALS:,}, and not {trials}."
        )
    if seed < 0:
        raise InputError(f"A seed is 0 or more, and not {seed}.")

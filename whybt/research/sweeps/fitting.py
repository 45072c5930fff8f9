"""A worker's first job: fit models for a stretch of time, and hand back their signals as plain numbers."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.engine.config import Config
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.engine.replay import fit_all
from whybt.errors import InputError
from whybt.market.times import Period
from whybt.research.sweeps.own_code import with_copies
from whybt.research.sweeps.sharing import SolverPaths, WatchedPlan, has_fixed_filter
from whybt.signals.provider import Provider, listed
from whybt.signals.table import FeatureTable

# The last table of this process, since jobs that follow each other mostly have the same one.
_last_table: dict[tuple[str, str], FeatureTable] = {}


@dataclass(frozen=True, eq=False)
class Signals:
    """An entry for each decision, but `edges` has one for each fit. A volatility that is not needed is NaN."""

    scores: Floats
    volatility: Floats
    fitted_open: Bools
    fit_index: Ints
    edges: list[dict[str, float]]

    @classmethod
    def joined(cls, parts: Sequence[Signals]) -> Signals:
        firsts = np.cumsum([0, *(len(each.edges) for each in parts)])
        return cls(
            np.concatenate([each.scores for each in parts]),
            np.concatenate([each.volatility for each in parts]),
            np.concatenate([each.fitted_open for each in parts]),
            np.concatenate([each.fit_index + first for each, first in zip(parts, firsts, strict=False)]),
            [edges for each in parts for edges in each.edges],
        )

    def filter_open(self, config: Config) -> Bools:
        if not has_fixed_filter(config):
            return self.fitted_open
        return np.array([config.filter.is_open(each) for each in self.edges])[self.fit_index]


class FittedPart(NamedTuple):
    """The signals of each config, or why there are none. Unless `asked`, costs and rules play no part in them."""

    signals: list[Signals | str]
    asked: bool


def fit_part(
    configs: Sequence[Config], provider: Provider | None, period: Period, data: str, history: History
) -> FittedPart:
    """`configs` differ only in their costs and rule. `data` is a name that no other history has."""
    paths, found = SolverPaths(), list[Signals | str]()
    for config in configs:
        try:
            plan = WatchedPlan.sharing(Plan.of(with_copies(config), deepcopy(provider)), paths)
            found.append(_signals(plan, table_of(plan, data, history), period))
        except Exception as error:  # One row's failure must not end the sweep.
            found.append(failure(error))
            continue
        if not plan.asked:
            return FittedPart(found + [found[-1]] * (len(configs) - len(found)), asked=len(found) > 1)
    return FittedPart(found, asked=True)


def table_of(plan: Plan, data: str, history: History) -> FeatureTable:
    key = data, repr([listed(each.features) for each in plan.panel.providers])
    if (table := _last_table.get(key)) is None:
        table = plan.table(history.candles)
        _last_table.clear()
        _last_table[key] = table
    return table


def forget_table() -> None:
    _last_table.clear()


def failure(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _signals(plan: Plan, table: FeatureTable, period: Period) -> Signals:
    fits, signals = fit_all(plan, plan.walk_forward(table), period)
    model_ids, scores, filter_open, volatility, *_ = zip(*signals.values(), strict=True)
    return Signals(
        np.array(scores),
        np.array(volatility, float),
        np.array(filter_open),
        np.array(model_ids) - 1,
        [fit.models.edges for fit in fits],
    )

"""The study's monthly trials. A period is traded on candles that stop at its end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import count
from typing import Any, cast

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.engine.config import Config, load_config
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.market.spans import MONTH
from whybt.market.times import Period, month_name
from whybt.research.monthly import CLASSIFICATION, Month
from whybt.research.open_filter import claims
from whybt.research.walks import Walk
from whybt.signals import causalnex
from whybt.signals.linear import LinearModel, feature_graph
from whybt.signals.notears import NotearsLinear
from whybt.signals.remembered import code_version, remembered
from whybt.signals.settings import NotearsSettings

Steps = Callable[[int, int], None]

_KEPT = ("month", "whole_month", "return", "round_trips", "buy_and_hold", *CLASSIFICATION)


@dataclass(frozen=True, eq=False)
class LinearTrials:
    """NLBPM on one training window. Its model of each month is the month's `fit` in `walk`."""

    plan: Plan
    walk: Walk

    @cached_property
    def months(self) -> list[Month]:
        """Each with its alpha, its `edges` into the target, and the return of the same signals at each fee."""
        config, months = self.plan.config, []
        at_each_fee = (
            self.walk.months(replace(self.plan, config=load_config(config, {"account.fee": fee})))
            for fee in claims.FEES.values()
        )
        for same in zip(*at_each_fee, strict=True):
            models = self.walk.fits[same[-1]["fit"]].models
            months.append(
                {key: same[-1][key] for key in (*_KEPT, "fit")}
                | {name: each["return"] for name, each in zip(claims.FEES, same, strict=True)}
                | {
                    "alpha": models.signal.model.details()["alpha"],
                    "edges": config.filter.existing(models.edges),
                }
            )
        return months

    def among_features(self, month: Month) -> list[tuple[str, str, float]]:
        """The source, the target and the weight of each edge among the features of that month's model."""
        fit = self.walk.fits[month["fit"]]
        model = cast(LinearModel, fit.models.signal.model)
        graph, names = model.graph, model.features
        if graph is None:
            rows = self.walk.table.inputs(fit.models.signal.layout, self.walk.candles.settled_in(fit.window))
            graph = feature_graph(np.where(np.isnan(rows), model.mean, rows), month["alpha"])
        existing = self.plan.config.filter.existing
        return [
            (source, target, weight)
            for source, row in zip(names, graph.tolist(), strict=True)
            for target, weight in existing(dict(zip(names, row, strict=True))).items()
        ]


def with_window(config: Config, window: int) -> Config:
    return load_config(config, {"walk_forward.train": f"{window} months"})


def fits_a_month(settings: NotearsSettings) -> int:
    """One for each alpha that is tried, and the refit."""
    return 1 if settings.alpha_min == settings.alpha_max else settings.trials + 1


def linear_trials(
    config: Config, history: History, windows: Sequence[int], period: Period, progress: Steps
) -> dict[int, LinearTrials]:
    """`progress` counts months, or with CausalNex its single fits."""
    settings, found, done = cast(NotearsSettings, config.model), {}, count(1)
    slow = settings.solver == "causalnex"
    total = len(windows) * len(MONTH.cover(period)) * (fits_a_month(settings) if slow else 1)

    def month_fitted(*_: int) -> None:
        if not slow:
            progress(next(done), total)

    def solve(
        names: tuple[str, ...], rows: Floats, labels: Bools, alphas: Sequence[float]
    ) -> list[LinearModel]:
        models = []
        for alpha in alphas:
            models.append(_remembered_causalnex(names, rows, labels, alpha))
            progress(next(done), total)
        return models

    for window in windows:
        plan = Plan.of(_in(with_window(config, window), period))
        if slow:
            plan = replace(
                plan, panel=replace(plan.panel, signal=NotearsLinear(settings.features, settings, solve))
            )
        found[window] = LinearTrials(plan, _walk(plan, history, period, month_fitted))
    return found


def lstm_months(
    config: Config, history: History, changes: dict[str, Any], period: Period, progress: Steps
) -> list[Month]:
    """The paper's benchmark on its window. As in the paper, a model trades its month from the first candle."""
    model = {
        "provider": "lstm_direction",
        "features": cast(NotearsSettings, config.model).features,
        "delay": 0,
    }
    own = load_config(
        Config(data=config.data, plugins=config.plugins), {"model": model | changes, "filter.edges": []}
    )
    plan = Plan.of(_in(with_window(own, claims.WINDOW), period))
    walk = _walk(plan, history, period, progress)
    return [{key: month[key] for key in _KEPT} for month in walk.months(plan)]


def _in(config: Config, period: Period) -> Config:
    return load_config(
        config, {"data.start": month_name(period.start), "data.end": month_name(period.end - 1)}
    )


def _walk(plan: Plan, history: History, period: Period, month_fitted: Steps) -> Walk:
    def progress(stage: str, done: int, total: int) -> None:
        if stage == "Fitting":
            month_fitted(done, total)

    return Walk.of(plan, replace(history, candles=history.candles.known_at(period.end)), progress)


def _remembered_causalnex(names: tuple[str, ...], rows: Floats, labels: Bools, alpha: float) -> LinearModel:
    """A study takes hours with it, so each fit is kept on disk."""
    key = [
        code_version(causalnex.__name__),
        version("causalnex"),
        version("torch"),
        names,
        rows,
        labels,
        alpha,
    ]
    return LinearModel.from_state(
        remembered(key, lambda: causalnex.solve(names, rows, labels, [alpha])[0].state())
    )

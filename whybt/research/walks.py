"""A strategy's walk-forward scores, with no account, explanation or ledger. Research starts from these."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.engine.history import History, Progress, no_progress
from whybt.engine.plan import Plan
from whybt.engine.replay import fit_all, prepared
from whybt.market.candles import Candles
from whybt.market.times import Period
from whybt.research.monthly import Month, measure, month_rows
from whybt.signals.gate import Gate
from whybt.signals.panel import Models
from whybt.signals.stability import Bootstrap
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit, Memory


@dataclass(frozen=True, eq=False)
class Walk:
    """The arrays have an entry for each of `rows`, the candles that decide in `trading`. NaN is no volatility.

    `known` has the models by fit time, for each way of measuring stability. Filters share them.
    """

    table: FeatureTable
    trading: Period
    fits: list[Fit]
    scores: Floats
    volatility: Floats
    fit_index: Ints
    known: dict[Bootstrap | None, dict[int, Models]] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, history: History, progress: Progress = no_progress) -> Walk:
        [walk], trading = prepared([(plan, history)])
        fits, signals = fit_all(plan, walk, trading, progress)
        scores = np.array([each.score for each in signals.values()])
        volatility = np.array([each.volatility for each in signals.values()], float)
        fit_index = np.array([each.model_id - 1 for each in signals.values()])
        own = {time: fit.models for time, fit in zip(walk.fit_times(trading), fits, strict=True)}
        known = {plan.config.filter.bootstrap: walk.memory.models | own}
        return cls(walk.table.known_at(trading.end), trading, fits, scores, volatility, fit_index, known)

    @property
    def candles(self) -> Candles:
        return self.table.candles

    @cached_property
    def rows(self) -> slice:
        return self.candles.decided_in(self.trading)

    def gates(self, plan: Plan) -> list[Gate]:
        """The filter of `plan` for each fit. It may differ from the fitted one in all but its graph.

        One that chooses its edge or asks for stability fits what it lacks, once.
        """
        settings = plan.config.filter
        if not (settings.selects or settings.bootstrap):
            return [fit.models.gate(settings) for fit in self.fits]
        known = self.known.setdefault(settings.bootstrap, {})
        walk = plan.walk_forward(self.table, Memory(known))
        found = {time: walk.fit(time).models for time in walk.fit_times(self.trading)}
        known |= found
        return [models.gate(settings) for models in found.values()]

    def filter_open(self, plan: Plan) -> Bools:
        return np.array([gate.is_open for gate in self.gates(plan)])[self.fit_index]

    def months(self, plan: Plan) -> list[Month]:
        """Each month's trials under the filter, rule and costs of `plan`, and the index of its first fit."""
        filter_open, rule = self.filter_open(plan), (plan.config.account, plan.thresholds)
        return [
            {"month": name, "fit": int(self.fit_index[own.start])}
            | measure(self.candles, rows, self.scores[own], filter_open[own], *rule)
            | {"whole_month": whole}
            for name, whole, rows, own in month_rows(self.candles, self.trading, self.rows.start)
        ]

"""Walk-forward fitting: each period is traded by a model that saw only what was known at its start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import field_validator

from whybt.arrays import Bools, Floats
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.spans import Span
from whybt.market.times import Period, readable
from whybt.settings import Settings
from whybt.signals.provider import Model, Provider
from whybt.signals.search import AlphaSearch

# Takes the candles, the deciding rows and one row of scores for each model. Gives each model's return.
ScoreTrials = Callable[[Candles, slice, Floats], Floats]


class Schedule(Settings):
    """When models are fitted, and on what. A span is a number of months, weeks or days."""

    train: str = "15 months"
    """Each alpha is fitted on this span, which ends where validation starts."""

    validation: str = "1 month"
    """Alphas are compared on this span. The best is then refitted on both spans."""

    refit: str = "1 month"
    """How long each model trades."""

    @field_validator("train", "validation", "refit", mode="before")
    @classmethod
    def _is_a_span(cls, value: object) -> object:
        Span.parse(str(value))
        return value

    def windows(self, fitted_at: int) -> tuple[Period, Period]:
        """The training and the validation window of a model fitted at `fitted_at`."""
        split = Span.parse(self.validation).shift(fitted_at, -1)
        return Period(Span.parse(self.train).shift(split, -1), split), Period(split, fitted_at)


@dataclass(frozen=True)
class Fit:
    """A model that decides in `period`, fitted on `rows` rows decided in `window`."""

    period: Period
    window: Period
    rows: int
    alpha: float
    validation_return: float | None
    model: Model


class WalkForward:
    def __init__(
        self,
        candles: Candles,
        provider: Provider,
        schedule: Schedule,
        search: AlphaSearch,
        score_trials: ScoreTrials,
    ) -> None:
        self.candles = candles
        self.table = provider.features.table(candles)
        self._provider, self._schedule, self._search = provider, schedule, search
        self._score_trials = score_trials
        self._refit = Span.parse(schedule.refit)

    def earliest_start(self) -> int:
        """The first time at which a model can decide. It may lie beyond the candles."""
        candles, warm_up = self.candles, self._provider.features.warm_up
        known = min(warm_up, len(candles) - 1)
        first_row = int(candles.close_time[known]) + (warm_up - known) * candles.timeframe
        if not self._provider.min_rows:
            return first_row
        period = self._refit.period_of(first_row)
        while self._schedule.windows(period.start)[0].start <= first_row - candles.timeframe:
            period = self._refit.period_of(period.end)
        return period.start

    def periods(self, trading: Period) -> list[Period]:
        """The refit periods in which `trading` has a decision."""
        candles = self.candles
        return [
            each for each in self._refit.cover(trading) if candles[candles.decided_in(each.overlap(trading))]
        ]

    def fit(self, period: Period) -> Fit:
        training, validation = self._schedule.windows(period.start)
        alpha, smallest = self._provider.alpha_range
        best_return = None
        # With nothing to validate on, all alphas tie.
        if alpha != smallest and self.candles[self.candles.settled_in(validation)]:
            alpha, best_return = self._search.best(alpha, smallest, self._evaluator(training, validation))
        window = Period(training.start, validation.end)
        rows, labels = self._examples(window)
        return Fit(
            period, window, len(rows), alpha, best_return, self._provider.fit(rows, labels, [alpha])[0]
        )

    def _evaluator(self, training: Period, validation: Period) -> Callable[[Sequence[float]], Floats]:
        rows, labels = self._examples(training)
        held_out = self.candles.settled_in(validation)

        def evaluate(alphas: Sequence[float]) -> Floats:
            scores = [model.score(self.table[held_out]) for model in self._provider.fit(rows, labels, alphas)]
            return self._score_trials(self.candles, held_out, np.array(scores))

        return evaluate

    def _examples(self, window: Period) -> tuple[Floats, Bools]:
        """The rows decided in `window` whose labels were known by its end."""
        chosen = self.candles.settled_in(window)
        rows = self.table[chosen]
        if len(rows) < self._provider.min_rows:
            raise InputError(
                f"Too little history: the data has {len(rows)} candles to train on from "
                f"{readable(window.start)} to {readable(window.end)}, "
                f"and the model needs {self._provider.min_rows}. "
                "Use data that covers this span, or lengthen walk_forward.train."
            )
        return rows, self.candles.rose(chosen)

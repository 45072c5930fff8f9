"""Every test of a strategy, and the verdict that a fixed rule draws from them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.engine.history import History, Progress
from whybt.engine.plan import Plan
from whybt.engine.replay import prepared
from whybt.market.times import DAY, YEAR, iso, timeframe_name
from whybt.research.account import Account
from whybt.research.calendar import Calendar
from whybt.research.robustness import selection
from whybt.research.robustness.break_even import break_even
from whybt.research.robustness.filters import choices_per_rival, filter_test, rival_filters
from whybt.research.robustness.resampling import TINY, Resamples, best_of, interval
from whybt.research.robustness.spread import Spread, vary
from whybt.research.robustness.timing import timing_gains
from whybt.research.robustness.tracks import Subject, Track, monthly_returns, pinned, together
from whybt.research.robustness.tried import Tried
from whybt.research.walks import Walk

Part = dict[str, Any]

LEVEL = 0.05
FEWEST_MONTHS = 12
FEWEST_ROUND_TRIPS = 30
_FEWEST_APART = 6
_MONTH = YEAR / 12


def fitted(parts: Sequence[tuple[Plan, History]], progress: Progress) -> list[Subject]:
    """Each symbol's models, on the span that all of them can trade."""
    trading = prepared(parts)[1]
    return [
        Subject(plan, history, Walk.of(pinned(plan, trading), history, progress), trading.start)
        for plan, history in parts
    ]


class Study:
    """Each part is a document. One that does not apply has only `skipped`, which says why."""

    def __init__(self, subjects: Sequence[Subject], tried: Tried, seed: int) -> None:
        self._subjects, self._tried, self._seed = subjects, tried, seed
        self._config = subjects[0].plan.config
        self.tracks = [each.traded for each in subjects]
        self.account = together(self.tracks)
        self.holding = Account.together([each.holding for each in subjects])
        self._days, self._months = (Calendar.of(self.account, unit) for unit in "DM")
        self._span = int(self.account.times[-1] - self.account.times[0])
        self._filters = list(map(rival_filters, subjects))
        self._known = tried.on(self._months.names)
        # Each config counts as an independent trial, unless a test can use its returns. Rival filters never do.
        choices = choices_per_rival(self._config.filter, len(self._filters[0]))
        self._trials, self._trials_without_returns = choices * tried.count, choices * (1 + self._known.others)

    def document(self, refit: bool | None, progress: Progress) -> Part:
        subjects, spread, row = self._subjects, vary(self._subjects, refit, progress), self._tried.row
        return {
            "symbol": ", ".join(each.history.symbol for each in subjects),
            "timeframe": timeframe_name(subjects[0].candles.timeframe),
            "synthetic": any(each.history.synthetic for each in subjects),
            "start": iso(subjects[0].walk.trading.start),
            "end": iso(subjects[0].walk.trading.end),
            "months": round(self._span / _MONTH),
            "provider": self._config.model.provider,
            "filter_edges": list(self._config.filter.edges),
            "all_in": all(each.all_in for each in subjects),
            "notes": list(dict.fromkeys(note for each in subjects for note in each.history.notes)),
            "seed": self._seed,
            "level": LEVEL,
            "tried": {
                "configs": self._tried.count,
                "edges": len(self._filters[0]),
                "rows_compared": self._known.returns.shape[1] if self._tried.sweep else None,
            },
            "row": row and {"number": row.row, "settings": row.settings},
            "verdict": self.verdict,
            "timing": self.timing,
            "beats_holding": self.beats_holding,
            "filter": self.filter,
            "account": self.account.statistics(),
            "buy_and_hold": self.holding.statistics(),
            "intervals": self.intervals(),
            "deflated_sharpe": self.deflated_sharpe(),
            "overfitting": self.overfitting(spread),
            "break_even": break_even(self.tracks, self._config.account),
            "spread": spread.document(),
        }

    def curves(self) -> dict[str, Any]:
        """By day: both accounts' growth, and the sum of the timing gains."""
        growth = {"account": self.account, "buy_and_hold": self.holding}
        return {
            "day": self._days.names,
            **{name: (1 + self._days.returns(each)).cumprod() for name, each in growth.items()},
            "timing": timing_gains(self.tracks, self._days).cumsum(),
            "timing_before_costs": timing_gains(self.tracks, self._days, costs=False).cumsum(),
        }

    @property
    def verdict(self) -> str:
        if "skipped" in self.timing:
            return "cannot_tell"
        if self.timing["passed"]:
            return "edge"
        return "edge_before_costs" if self.timing["before_costs"]["passed"] else "no_edge_shown"

    @cached_property
    def timing(self) -> Part:
        if self.account.trades and not self.account.round_trips:
            return {"skipped": "The strategy bought and never sold, so it has no timing to test."}
        if self._too_short:
            return self._too_short
        if (trips := self.account.round_trips) < FEWEST_ROUND_TRIPS:
            return {"skipped": f"A verdict needs {FEWEST_ROUND_TRIPS} round trips, and this has {trips}."}
        return self._timing(costs=True) | {"before_costs": self._timing(costs=False)}

    @cached_property
    def beats_holding(self) -> Part:
        if self._too_short:
            return self._too_short
        gains = np.log1p(self._monthly) - np.log1p(self._months.returns(self.holding))[:, None]
        if (apart := int((np.abs(gains[:, 0]) > 1e-4).sum())) < _FEWEST_APART:
            return {
                "skipped": f"It differed from holding in {apart} months, and a test needs {_FEWEST_APART}."
            }
        gains = np.column_stack([gains, self._known.gains])
        alone = selection.superiority(gains[:, :1], self._seed)
        adjusted = selection.superiority(gains, self._seed) if gains.shape[1] > 1 else alone
        lead = np.log1p(self._daily) - np.log1p(self._days.returns(self.holding))
        return self._compounded(lead) | _judged(alone, adjusted, self._trials_without_returns)

    @cached_property
    def filter(self) -> Part:
        if not self._config.filter.edges:
            return {"skipped": "The strategy has no filter."}
        found = self._too_short or filter_test(self._subjects, self._filters, self._seed)
        if "skipped" in found:
            return found
        return found | _judged(found["p_value"], found["adjusted_p_value"], self._trials)

    def intervals(self) -> Part:
        if self._too_short:
            return self._too_short
        daily, resamples, yearly = self._daily, self._resamples, math.sqrt(self._days_a_year)
        ratio = selection.sharpe_ratios(daily.mean(), daily.std())
        ratios = selection.sharpe_ratios(resamples.means(daily), resamples.deviations(daily))
        logs = np.log1p(daily)
        return {
            "monthly_return": self._compounded(logs),
            "sharpe": interval(float(ratio) * yearly, ratios * yearly),
            "max_drawdown": interval(float(_drawdown(logs)), _drawdown(logs[resamples.indices])),
        }

    def deflated_sharpe(self) -> Part:
        daily = self._daily
        if self._too_short or daily.std() < TINY:
            return self._too_short or {"skipped": "The account's value never changed."}
        sets = [each for each in (self._monthly, self._known.returns) if each.shape[1] > 1]
        ratios = [selection.sharpe_ratios(each.mean(axis=0), each.std(axis=0)) for each in sets]
        variance = float(np.concatenate(ratios).var(ddof=1)) * 12 / self._days_a_year if sets else 0.0
        if self._trials_without_returns > 1:
            # Trials without returns are taken to differ at least by chance.
            variance = max(variance, 1 / len(daily))
        trials = round(self._trials * max(len(self._rivals), 1))
        hurdle, sharpe = selection.expected_best_sharpe(trials, variance), float(daily.mean() / daily.std())
        skewness, kurtosis = (float((((daily - daily.mean()) / daily.std()) ** n).mean()) for n in (3, 4))
        return {
            "value": selection.deflated_sharpe(sharpe, hurdle, len(daily), skewness, kurtosis),
            "sharpe": sharpe * math.sqrt(self._days_a_year),
            "hurdle": hurdle * math.sqrt(self._days_a_year),
            "trials": trials,
        }

    def overfitting(self, spread: Spread) -> Part:
        """Among a sweep's rows, or else the filters, or else the variations."""
        candidates = {
            "sweep": self._known.returns,
            "filters": self._monthly,
            "variations": monthly_returns([tracks for _, tracks in spread.results]),
        }
        for among, returns in candidates.items():
            if len(returns) >= FEWEST_MONTHS and (distinct := selection.distinct(returns)).shape[1] > 2:
                value, splits = selection.overfitting(distinct)
                return {"value": value, "among": among, "candidates": distinct.shape[1], "splits": splits}
        return self._too_short or {"skipped": "It needs three candidates that differ, as a sweep gives."}

    def _timing(self, *, costs: bool) -> Part:
        gains = np.array(
            [timing_gains(each, self._days, costs=costs) for each in (self.tracks, *self._rivals)]
        )
        monthly = gains[0] * self._days_a_year / 12
        found = interval(monthly.mean(), self._resamples.means(monthly))
        return found | _judged(*self._resamples.positive_mean(gains.T), self._trials)

    def _compounded(self, logs: Floats) -> Part:
        """A rate a month, from daily log returns."""
        monthly = logs * self._days_a_year / 12
        return interval(np.expm1(monthly.mean()), np.expm1(self._resamples.means(monthly)))

    @cached_property
    def _too_short(self) -> Part:
        """Empty if the span is long enough."""
        if self._span >= FEWEST_MONTHS * _MONTH - 2 * DAY and len(self._months) >= FEWEST_MONTHS:
            return {}
        months = min(math.floor(self._span / _MONTH + 0.1), len(self._months), FEWEST_MONTHS - 1)
        return {"skipped": f"A test needs {FEWEST_MONTHS} months of trading, and this has {months}."}

    @cached_property
    def _rivals(self) -> list[list[Track]]:
        """Each symbol's track under each other filter that could have been picked, and under none."""
        states: list[list[Bools]] = [
            [*each.values(), np.ones_like(subject.filter_open)] if each else []
            for subject, each in zip(self._subjects, self._filters, strict=True)
        ]
        return [
            list(map(Subject.scored, self._subjects, each, strict=True)) for each in zip(*states, strict=True)
        ]

    @cached_property
    def _monthly(self) -> Floats:
        return monthly_returns([self.tracks, *self._rivals])

    @cached_property
    def _daily(self) -> Floats:
        return self._days.returns(self.account)

    @cached_property
    def _resamples(self) -> Resamples:
        return Resamples.of(len(self._days), self._seed)

    @property
    def _days_a_year(self) -> float:
        return len(self._days) * YEAR / self._span


def _judged(alone: float, among_rivals: float, trials: float) -> Part:
    adjusted = best_of(max(alone, among_rivals), trials)
    return {"p_value": alone, "adjusted_p_value": adjusted, "passed": adjusted <= LEVEL}


def _drawdown(logs: Floats) -> Floats:
    level = logs.cumsum(axis=-1)
    return np.asarray(np.expm1((level - np.maximum.accumulate(np.maximum(level, 0), axis=-1)).min(axis=-1)))

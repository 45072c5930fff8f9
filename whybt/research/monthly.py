"""The paper's measures: a trial and classification scores for each month, and their averages."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings
from whybt.market.spans import MONTH
from whybt.market.times import DAY, Period, month_name
from whybt.signals.thresholds import Thresholds
from whybt.strategies.trials import run_trials

Month = dict[str, Any]
CLASSIFICATION = ("accuracy", "precision", "recall", "f1")

_LONG_WEEKEND = 4 * DAY


class MonthRows(NamedTuple):
    """`rows` are the month's deciding candles, and `own` the same among the run's decisions."""

    name: str
    whole: bool
    rows: slice
    own: slice


def month_rows(candles: Candles, trading: Period, first: int) -> Iterator[MonthRows]:
    """The months with a decision that has a next candle. `first` is the row of the run's first decision."""
    holes = [gap for gap in candles.gaps() if gap.end - gap.start > _LONG_WEEKEND]
    for month in MONTH.cover(trading):
        covered = month.overlap(trading)
        decided = candles.decided_in(covered)
        rows = slice(decided.start, min(decided.stop, len(candles) - 1))
        if rows.start < rows.stop:
            whole = covered == month and not any(
                each.start < month.end and month.start < each.end for each in holes
            )
            yield MonthRows(
                month_name(month.start), whole, rows, slice(rows.start - first, rows.stop - first)
            )


def measure(
    candles: Candles,
    rows: slice,
    scores: Floats,
    filter_open: Bools,
    account: AccountSettings,
    thresholds: Thresholds,
) -> Month:
    """The trial of `scores`, which were given on `rows`, beside that of an always-up signal.

    The filtered trial stays out while the filter is closed, which matters if models change within a month.
    """
    trials = run_trials(
        candles,
        rows,
        np.array([scores, np.full_like(scores, np.inf), np.where(filter_open, scores, -np.inf)]),
        account,
        thresholds,
    )
    return {
        "return": float(trials.returns[0]),
        "round_trips": int(trials.round_trips[0]),
        "buy_and_hold": float(trials.returns[1]),
        **_classification(scores > 0, candles.rose(rows)),
        "filter_open": bool(filter_open.any()),
        "filtered_return": float(trials.returns[2]),
        "filtered_round_trips": int(trials.round_trips[2]),
    }


def under_the_filter(months: Sequence[Month]) -> list[Month]:
    """The months in which the filter was open at all, with the trials that obey it."""
    return [
        month | {"return": month["filtered_return"], "round_trips": month["filtered_round_trips"]}
        for month in months
        if month["filter_open"]
    ]


def averages(active: Sequence[Month], all_months: int) -> dict[str, float | None]:
    """Means over the `active` months, with the figures that must stand beside them."""

    def mean(values: list[float]) -> float | None:
        return fmean(values) if values else None

    returns, holding = ([month[key] for month in active] for key in ("return", "buy_and_hold"))
    return {
        "months": len(active),
        "mean_return": mean(returns),
        "mean_return_all_months": sum(returns) / all_months if all_months else None,
        "win_rate": mean([value > 0 for value in returns]),
        "buy_and_hold": mean(holding),
        "buy_and_hold_win_rate": mean([value > 0 for value in holding]),
        **{key: mean([month[key] for month in active]) for key in ("round_trips", *CLASSIFICATION)},
    }


def _classification(called: Bools, rose: Bools) -> dict[str, float]:
    """A ratio with nothing to divide by is 0, as in scikit-learn."""
    hits, calls, rises = int((called & rose).sum()), int(called.sum()), int(rose.sum())
    return {
        "accuracy": float((called == rose).mean()),
        "precision": hits / max(calls, 1),
        "recall": hits / max(rises, 1),
        "f1": 2 * hits / max(calls + rises, 1),
    }

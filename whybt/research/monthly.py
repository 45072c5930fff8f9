"""The paper's measures: a trial and classification scores for each month, and their averages."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings
from whybt.signals.provider import is_up
from whybt.strategies.trials import run_trials

Month = dict[str, Any]
CLASSIFICATION = ("accuracy", "precision", "recall", "f1")


def measure(candles: Candles, rows: slice, scores: Floats, account: AccountSettings) -> Month:
    """The trial of `scores`, which were given on `rows`, beside that of an always-up signal."""
    trials = run_trials(candles, rows, np.array([scores, np.ones_like(scores)]), account)
    return {
        "return": float(trials.returns[0]),
        "round_trips": int(trials.round_trips[0]),
        "buy_and_hold": float(trials.returns[1]),
        **_classification(is_up(scores), candles.rose(rows)),
    }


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

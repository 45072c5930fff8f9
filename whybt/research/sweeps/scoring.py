"""A worker's second job: what each row's settings earn on signals that are already fitted."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.engine.config import Config
from whybt.engine.history import History
from whybt.research.account import Account
from whybt.research.fills import fills_of
from whybt.research.monthly import measure, month_rows
from whybt.research.sweeps.fitting import Signals, failure
from whybt.research.sweeps.store import Terms
from whybt.signals.thresholds import Thresholds

Result = dict[str, Any]


class Entrant(NamedTuple):
    config: Config
    thresholds: Thresholds
    signals: Signals


def score_rows(entrants: Sequence[Entrant], terms: Terms, history: History) -> list[Result | str]:
    """Each one's figures and months, or why it has none."""
    scorer = (_MonthlyTrials if terms.measure == "trials" else _Accounts)(history, terms)
    results = list[Result | str]()
    for entrant in entrants:
        try:
            results.append(scorer.result(entrant))
        except Exception as error:  # One row's failure must not end the sweep.
            results.append(failure(error))
    return results


class _MonthlyTrials:
    def __init__(self, history: History, terms: Terms) -> None:
        self._candles = candles = history.candles.known_at(terms.period.end)
        self._months = list(month_rows(candles, terms.period, candles.decided_in(terms.period).start))

    def result(self, entrant: Entrant) -> Result:
        config, thresholds, signals = entrant
        filter_open = signals.filter_open(config)
        months = [
            measure(self._candles, rows, signals.scores[own], filter_open[own], config.account, thresholds)
            for _, _, rows, own in self._months
        ]
        returns, holding = (
            np.array([each[key] for each in months]) for key in ("filtered_return", "buy_and_hold")
        )
        deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
        return _result(
            [month.name for month in self._months],
            [each["filter_open"] for each in months],
            returns,
            holding,
            sharpe=float(returns.mean()) / deviation * math.sqrt(12) if deviation else None,
            total_return=float(np.prod(1 + returns)) - 1,
            round_trips=sum(each["filtered_round_trips"] for each in months),
        )


class _Accounts:
    def __init__(self, history: History, terms: Terms) -> None:
        known = history.candles.known_at(terms.period.end)
        self._history = replace(history, candles=known[known.decided_in(terms.period).start :])
        self._months = {each.name: each.rows for each in month_rows(self._history.candles, terms.period, 0)}

    def result(self, entrant: Entrant) -> Result:
        config, thresholds, signals = entrant
        candles, symbol = self._history.candles, self._history.symbol
        filter_open = signals.filter_open(config)
        fills = fills_of(config, thresholds, self._history, signals.scores, filter_open, signals.volatility)
        account = Account.after(candles, config.account.cash, fills)
        # A month's return is made by its decisions, each at the close that follows it.
        returns, holding = (
            np.array([each.value[rows.stop] / each.value[rows.start] - 1 for rows in self._months.values()])
            for each in (account, Account.buy_and_hold(candles, symbol, config.account))
        )
        statistics = account.statistics()
        return _result(
            list(self._months),
            [bool(filter_open[rows].any()) for rows in self._months.values()],
            returns,
            holding,
            total_return=statistics["return"],
            **{key: statistics[key] for key in ("sharpe", "round_trips", "max_drawdown", "exposure")},
        )


def _result(
    names: list[str], active: list[bool], returns: Floats, holding: Floats, **own: float | None
) -> Result:
    figures = {
        "mean_return_all_months": float(returns.mean()),
        "buy_and_hold_all_months": float(holding.mean()),
        "active_months": sum(active),
        "mean_return_active": float(returns[active].mean()) if any(active) else None,
        "buy_and_hold_active": float(holding[active].mean()) if any(active) else None,
        **own,
    }
    if not all(math.isfinite(each or 0) for each in figures.values()):
        raise OverflowError("its returns are too large to be numbers")
    months = {"month": names, "return": returns.tolist(), "buy_and_hold": holding.tolist(), "active": active}
    return {"figures": figures, "months": months}

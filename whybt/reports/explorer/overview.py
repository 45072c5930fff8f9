"""The overview: both accounts beside buy-and-hold, with their cautions, months and costs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from whybt.ledger.entries import Entry
from whybt.market.times import YEAR
from whybt.reports.explorer.trips import RoundTrip
from whybt.reports.summary import ACCOUNT_ROWS, CLASSIFICATION_ROWS, TRIAL_ROWS, notes, trial_columns, verdict
from whybt.reports.terminal import number
from whybt.research.account import Account
from whybt.research.calendar import Calendar

_ACCOUNT = (
    "One balance that compounds, with every cost and order limit. Its return is the headline. Buy-and-hold buys "
    "at the same first open, at the configured costs."
)
_SHORT = (
    "The run covers under half a year. That is too short to tell skill from luck, or to trust yearly ratios."
)
_TRIALS = (
    "A trial is the paper's measure of one month: it starts flat and sells at the last close, with no order "
    "limits, stops or sizing. It is not money that the account made."
)
_SELECTED = (
    "The filter only selects the months to average, and a mean over selected months can flatter. Read it with "
    "their number, the mean over all months, and buy-and-hold in the same months."
)
_OWN_STRATEGY = "Trials trade the signal alone, and not your strategy's rules."


def overview(
    summary: dict[str, Any],
    accounts: tuple[Account, Account],
    trades: Sequence[Entry],
    trips: Sequence[RoundTrip],
    *,
    own_strategy: bool,
) -> dict[str, Any]:
    """`summary` is of one symbol or of several, and `accounts` are the strategy's and buy-and-hold's."""
    account, holding = accounts
    symbols = summary.get("symbols", {})
    columns = {"Strategy": summary["account"], "Buy-and-hold": summary["buy_and_hold"]}
    decimals = 7 - math.floor(math.log10(account.value[0]))
    return {
        **{key: summary[key] for key in ("symbol", "timeframe", "start", "end")},
        "verdict": verdict(summary["account"]["return"], summary["buy_and_hold"]["return"]),
        "account": _comparison(columns, ACCOUNT_ROWS)
        | {"cautions": [_ACCOUNT, *[_SHORT] * bool(account.times[-1] - account.times[0] < YEAR / 2)]},
        "trials": _trials(summary, own_strategy) if summary["months"] and not symbols else None,
        "symbols": _comparison({name: each["account"] for name, each in symbols.items()}, ACCOUNT_ROWS),
        "notes": [f"{name}: {note}" for name, each in symbols.items() for note in notes(each)]
        if symbols
        else notes(summary),
        "steps": np.diff(account.times, prepend=0),
        "value": account.value.round(decimals),
        "holding": holding.value.round(decimals),
        "months": {
            "account": calendar_returns(account),
            "holding": calendar_returns(holding),
            "trial": {} if symbols else {each["month"]: each["return"] for each in summary["months"]},
        },
        "costs": _costs(account, trades, trips),
    }


def calendar_returns(account: Account) -> dict[str, float]:
    months = Calendar.of(account, "M")
    return dict(zip(months.names, months.returns(account).tolist(), strict=True))


def _comparison(columns: dict[str, Any], rows: Sequence[tuple[str, str, str]]) -> dict[str, Any]:
    body = [[label, *(number(each[key], layout) for each in columns.values())] for label, key, layout in rows]
    return {"columns": list(columns), "rows": body}


def _trials(summary: dict[str, Any], own_strategy: bool) -> dict[str, Any]:
    columns = trial_columns(summary)
    cautions = [_TRIALS, *[_SELECTED] * (len(columns) > 1), *[_OWN_STRATEGY] * own_strategy]
    return _comparison(columns, (*TRIAL_ROWS, CLASSIFICATION_ROWS[0])) | {"cautions": cautions}


def _costs(account: Account, trades: Sequence[Entry], trips: Sequence[RoundTrip]) -> dict[str, float | None]:
    turnover = sum(trade["value"] for trade in trades)
    return {
        "start": float(account.value[0]),
        "profit": float(account.value[-1] - account.value[0]),
        "fees": account.fees,
        "fills": len(trades),
        "turnover": turnover,
        "fee_rate": account.fees / turnover if turnover else None,
        "mean_trip": float(np.mean([each.gain for each in trips])) if trips else None,
        "winning_trips": float(np.mean([each.profit > 0 for each in trips])) if trips else None,
    }

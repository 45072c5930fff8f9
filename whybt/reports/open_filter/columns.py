"""The study's tables: readable headings, and each of the paper's figures in the column after ours."""

from collections.abc import Mapping, Sequence
from typing import Any

from whybt.reports.pages import Table
from whybt.research.monthly import CLASSIFICATION
from whybt.research.open_filter import claims

Row = Mapping[str, Any]

# A mean over active months never stands without these.
RETURNS = ("months", "mean_return", "mean_return_all_months", "buy_and_hold", "win_rate", "round_trips")

_COLUMNS = {
    "months": ("Active months", ""),
    "mean_return": ("Mean return", "+.2%"),
    "mean_return_all_months": ("Over all months", "+.2%"),
    "buy_and_hold": ("Holding, same months", "+.2%"),
    "return": ("Return", "+.2%"),
    "win_rate": ("Win rate", ".2%"),
    "round_trips": ("Round trips", ".2f"),
    "window": ("Window, months", ""),
    "lookback": ("Lookback, candles", ""),
    **{name: (f"Fee {fee * 100:g}%", "+.2%") for name, fee in claims.FEES.items()},
    **{name: (name.capitalize(), ".3f") for name in CLASSIFICATION},
}


def table(name: str, rows: Sequence[Row], columns: Sequence[str], **headings: str) -> Table:
    formats, named = {}, {}
    for column in columns:
        heading, formats[column] = _COLUMNS.get(column, (column.capitalize(), ""))
        named[column] = headings.get(column, heading)
        if any(f"paper_{column}" in row for row in rows):
            named[f"paper_{column}"], formats[f"paper_{column}"] = "Paper", formats[column]
    return Table(name, [{column: row.get(column) for column in named} for row in rows], formats, named)


def strategies(rows: Sequence[Row]) -> list[Row]:
    return [{"strategy": _strategy(row), **row} for row in rows]


def the_filter(edge: str | None) -> str:
    return f"the {edge} filter" if edge else "no filter"


def _strategy(row: Row) -> str:
    if row["lookback"]:
        return f"{row['model']}, {row['lookback']} candles"
    if row["window"]:
        return f"{row['window']} months, {row['edge'] or 'no'} filter"
    return str(row["model"])

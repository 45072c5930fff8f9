"""From one table's cells to times and values, in the file's order."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whybt.arrays import Bools, Floats, Ints
from whybt.errors import InputError
from whybt.market.candles import FIELDS
from whybt.market.files.columns import Roles, choose_volume, find_roles
from whybt.market.files.dates import parse_times
from whybt.market.files.numbers import parse_numbers
from whybt.market.files.table import Column, Notes, Origin, Table, is_text, matches

# What a spreadsheet with decimal commas makes of 147.48800659179688.
_LOST_POINT = r"^\s*\d{1,3}([.,]\d{3}){4,}\s*$"


@dataclass(frozen=True)
class Rows:
    """`values` holds open, high, low, close and volume. `index` holds each row's index in `origin`."""

    origin: Origin
    index: Ints
    time: Ints
    values: list[Floats]
    named_by_close: bool


def parse_rows(table: Table, date_order: str | None, notes: Notes) -> Rows:
    _check_has_rows(table)
    roles = find_roles(table)
    table = _drop_timeless(table, roles, notes)
    _check_decimal_points(table, roles)
    numbers = parse_numbers(table, roles.prices + roles.volumes)
    priced = ~np.logical_and.reduce([np.isnan(numbers[column]) for column in roles.prices])
    if not priced.all():
        notes.count((~priced).sum(), "Dropped {n} row{s} without prices.")
        table, numbers = table.keep(priced), {column: values[priced] for column, values in numbers.items()}
    _check_has_rows(table)
    prices = [numbers[column] for column in roles.prices]
    volume = choose_volume(table, {column: numbers[column] for column in roles.volumes}, prices, notes)
    time = parse_times(table, roles, date_order)
    return Rows(table.origin, table.rows, time, [*prices, volume], roles.named_by_close)


def _drop_timeless(table: Table, roles: Roles, notes: Notes) -> Table:
    """Drop empty rows, rows of text (tickers, units, a repeated header) and an unfinished last row."""
    timed = has_digits(table.columns[roles.time])
    if timed.all():
        return table
    timeless = table.keep(~timed)
    _check_repeated_headers(timeless, roles)
    priced = np.zeros_like(timed)
    priced[~timed] = np.any(
        [has_digits(timeless.columns[c], r"^[^A-Za-z]*\d[^A-Za-z]*$") for c in roles.prices], 0
    )
    last = np.flatnonzero(timed | priced)[-1:]
    notes.count((~timed & ~priced).sum(), "Dropped {n} row{s} without a candle.")
    notes.count(priced[last].sum(), "Dropped {n} last row{s} without a time.")
    priced[last] = False
    if priced.any():
        raise table.refusal(
            roles.time, priced, "is not a time, and the row has prices. Add it or delete the row."
        )
    return table.keep(timed)


def _check_repeated_headers(timeless: Table, roles: Roles) -> None:
    """Files that were joined end to end must agree on the order of their columns."""
    for role, column in zip(FIELDS[:4], roles.prices, strict=True):
        others = "|".join(name for name in FIELDS if name != role)
        if (moved := matches(timeless.columns[column].cast(pa.string()), rf"(?i)^\W*({others})\W*$")).any():
            raise timeless.refusal(column, moved, "starts a table in another order. Save it as its own file.")


def has_digits(cells: Column, pattern: str = r"\d") -> Bools:
    return matches(cells, pattern) if is_text(cells) else ~np.asarray(cells.is_null(nan_is_null=True))


def _check_decimal_points(table: Table, roles: Roles) -> None:
    """Such damage runs through a whole file, so its first rows show it."""
    for column in sorted(roles.prices):
        if (lost := matches(table.columns[column].slice(0, 200).cast(pa.string()), _LOST_POINT)).any():
            cause = "is not a price: a spreadsheet has lost its decimal point. Use the original file."
            raise table.refusal(column, lost, cause)


def _check_has_rows(table: Table) -> None:
    if not table.rows.size:
        raise InputError(f"{table.origin.name} holds no candles. Export or download it again.")

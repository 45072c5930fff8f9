"""Any table of numbers with a column of times, such as on-chain metrics."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whybt.arrays import Floats, Ints
from whybt.errors import InputError, suggest
from whybt.market.files.columns import ANY_TABLE, Roles, find_time
from whybt.market.files.dates import parse_times
from whybt.market.files.numbers import parse_numbers
from whybt.market.files.rows import has_digits
from whybt.market.files.sources import find_files
from whybt.market.files.table import Column, Notes, Table, is_text, matches

MAX_COLUMNS = 1000

_PUBLISHED = re.compile(
    r"(?i)(publish(ed)?|publication|released?|available)[ _]?(at|on|date|time)?([ _]?utc)?"
)
_LIKE_A_NUMBER = r"(?i)^\W{0,3}\d[\d.,'\x{2019}\pZ]*(e[-+]?\d+|[kmbt])?\W{0,3}$"


@dataclass(frozen=True)
class TimedRows:
    """Rows in the file's order. `published` is there if the table has a column of publication times."""

    table: Table
    time: Ints
    published: Ints | None
    columns: dict[str, Floats]


def read_timed(source: str, wanted: tuple[str, ...], date_order: str | None, notes: Notes) -> TimedRows:
    """The `wanted` columns, or else all that hold numbers. A blank cell is NaN."""
    file, *others = find_files(source)
    if others:
        raise InputError(f"{source} holds {len(others) + 1} files. Name the one with this coin's table.")
    table = file.table(notes, ANY_TABLE)
    if not (names := table.names) or not table.rows.size:
        raise InputError(f"{file.name} needs a header that names its columns, and rows below it.")
    published = next((column for column, name in enumerate(names) if _PUBLISHED.fullmatch(name)), None)
    roles = _time_roles(table, names, published)
    table = _without_timeless(table, roles, notes)
    free = [
        column
        for column, name in enumerate(names)
        if name and column not in (roles.time, roles.clock, published)
    ]
    chosen = _chosen(table, {column: names[column] for column in free}, wanted, notes)
    numbers = {names[column]: values for column, values in parse_numbers(table, chosen).items()}
    if published is not None and (blank := ~has_digits(table.columns[published])).any():
        raise table.refusal(published, blank, "is not a time. Give every row its publication time.")
    return TimedRows(
        table,
        parse_times(table, roles, date_order),
        None if published is None else parse_times(table, Roles(published, None, [], []), date_order),
        {name: np.where(np.isfinite(values), values, np.nan) for name, values in numbers.items()},
    )


def _time_roles(table: Table, names: list[str], published: int | None) -> Roles:
    if published is None:
        return find_time(table, names, set())
    # A table may have no other time than that of publication.
    others = [
        column for column, name in enumerate(names) if re.search("(?i)date|time|day|period|month", name)
    ]
    return (
        find_time(table, names, {published}) if set(others) - {published} else Roles(published, None, [], [])
    )


def _without_timeless(table: Table, roles: Roles, notes: Notes) -> Table:
    """Drop empty rows, rows of text, and totals below the table."""
    timed = has_digits(table.columns[roles.time])
    if timed.all():
        return table
    if not timed.any():
        raise table.refusal(roles.time, ~timed, "is not a time. Add a column of dates, named time.")
    numbered = np.any([has_digits(cells, _LIKE_A_NUMBER) for cells in table.columns], axis=0)
    if (lost := ~timed & numbered & (np.arange(len(timed)) < np.flatnonzero(timed)[-1])).any():
        raise table.refusal(
            roles.time, lost, "is not a time, and the row has values. Add it or delete the row."
        )
    notes.count((~timed).sum(), "Dropped {n} row{s} without a time.")
    return table.keep(timed)


def _chosen(table: Table, names: dict[int, str], wanted: tuple[str, ...], notes: Notes) -> list[int]:
    place = table.header_place
    for name in wanted:
        if name not in names.values():
            raise InputError(f"{place}: there is no column {name!r}. {suggest(name, names.values())}")
    chosen = [
        c for c, name in names.items() if (name in wanted if wanted else _holds_numbers(table.columns[c]))
    ]
    if not chosen:
        raise InputError(f"{place}: no column beside the times holds numbers. Export the table again.")
    if len(chosen) > MAX_COLUMNS:
        raise InputError(
            f"{place}: {len(chosen):,} columns are over the limit of {MAX_COLUMNS:,}. Keep fewer."
        )
    [(name, count)] = Counter(names[column] for column in chosen).most_common(1)
    if count > 1:
        raise InputError(f"{place}: {count} columns are called {name!r}. Give each its own name.")
    if not wanted and (ignored := [name for column, name in names.items() if column not in chosen]):
        notes.say(f"Ignored the columns that hold no numbers: {', '.join(ignored)}.")
    return chosen


def _holds_numbers(cells: Column) -> bool:
    """Mostly, so that a damaged cell is refused and does not hide its column."""
    if not is_text(cells):
        return not pa.types.is_timestamp(cells.type) and bool(has_digits(cells).any())
    filled = matches(cells, r"\w") & ~matches(cells, r"(?i)^\W*(null|none|nan|n/?a)\W*$")
    return bool(2 * matches(cells, _LIKE_A_NUMBER).sum() > filled.sum())

"""Any table of numbers with a column of times, such as on-chain metrics."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whybt.arrays import Floats, Ints
from whybt.errors import InputError, suggest
from whybt.market.files.columns import ANY_TABLE, Roles, find_time
from whybt.market.files.dates import parse_times
from whybt.market.files.numbers import parse_numbers
from whybt.market.files.rows import has_digits
from whybt.market.files.sources import find_files
from whybt.market.files.table import Column, Notes, Table, is_text, matches
from whybt.market.settings import TableSettings
from whybt.market.times import DAY

MAX_COLUMNS = 1000

_PUBLISHED = re.compile(
    r"(?i)publish|publication|releas|^as.?of|realtime.?start|vintage|available.?(at|on|from)"
)
_LIKE_A_NUMBER = r"(?i)^\W{0,3}\d[\d.,'\x{2019}\pZ]*(e[-+]?\d+|[kmbt])?\W{0,3}$"
_LIKE_A_DATE = (
    r"^\W*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\pL{3,} \d\d?,? \d{4}|\d\d? \pL{3,} \d{4})\b"
)
# Spellings that prices never have: FRED's dot for a holiday, percentages, accountants' negatives, flags and months.
_RESPELLINGS = {
    r"^\s*\.\s*$": "",
    r"^([^%]*\d)\s*%\s*$": r"\1",
    r"^\s*\(([^()]*\d[^()]*)\)\s*$": r"-\1",
    r"^\s*([-+])[$€£¥]": r"\1",
    r"(?i)^\s*true\s*$": "1",
    r"(?i)^\s*false\s*$": "0",
    r"^\s*(\d{4}-\d\d)\s*$": r"\1-01",
}


@dataclass(frozen=True)
class TimedRows:
    """Rows in the file's order. `published` is there if the table has a column of publication times."""

    table: Table
    time: Ints
    published: Ints | None
    columns: dict[str, Floats]


def read_timed(settings: TableSettings, date_order: str | None, notes: Notes) -> TimedRows:
    """The columns that `settings` ask for, or else all that hold numbers. A blank cell is NaN."""
    file, *others = find_files(settings.file)
    if others:
        raise InputError(
            f"{settings.file} holds {len(others) + 1} files. Name the one with this coin's table."
        )
    table = file.table(notes, ANY_TABLE)
    if not (names := table.names) or not table.rows.size:
        raise InputError(f"{file.name} needs a header that names its columns, and rows below it.")
    table = replace(
        table, columns=[_respelled(cells) if is_text(cells) else cells for cells in table.columns]
    )
    published = _publication_column(table, names, settings.published)
    roles = _time_roles(table, names, published)
    table = _without_timeless(table, roles, notes)
    free = {c: name for c, name in enumerate(names) if name and c not in (roles.time, roles.clock, published)}
    if published is None and settings.published is None:
        _refuse_other_times(table, free)
    chosen = _chosen(table, free, settings.columns, notes)
    numbers = {
        names[c]: np.where(np.isfinite(each), each, np.nan)
        for c, each in parse_numbers(table, chosen).items()
    }
    time = parse_times(table, roles, date_order)
    if published is None:
        return TimedRows(table, time, None, numbers)
    notes.say(f"Took publication times from {table.label(published)}.")
    return TimedRows(table, time, _publication_times(table, published, roles, time, date_order), numbers)


def _respelled(cells: Column) -> Column:
    if matches(cells, "|".join(f"(?:{pattern})" for pattern in _RESPELLINGS)).any():
        for pattern, spelling in _RESPELLINGS.items():
            cells = pc.replace_substring_regex(cells, pattern, spelling)
    return cells


def _holds_times(cells: Column) -> bool:
    if not is_text(cells):
        return bool(pa.types.is_timestamp(cells.type))
    return bool(2 * matches(cells, _LIKE_A_DATE).sum() > has_digits(cells).sum())


def _holds_epochs(cells: Column) -> bool:
    return bool(matches(cells.cast(pa.string()), r"^\s*\d{8}").any())


def _publication_column(table: Table, names: list[str], asked: str | None) -> int | None:
    if asked and asked not in names:
        raise InputError(f"{table.header_place}: there is no column {asked!r}. {suggest(asked, names)}")
    if asked is not None:
        return names.index(asked) if asked else None
    # Coins that were released are no time, unless their numbers are as long as epoch times.
    likely = [
        column
        for column, (name, cells) in enumerate(zip(names, table.columns, strict=True))
        if _PUBLISHED.search(name) and (_holds_times(cells) or _holds_epochs(cells))
    ]
    if len(likely) > 1:
        raise InputError(
            f"{table.header_place}: both {names[likely[0]]!r} and {names[likely[1]]!r} could say when a row was "
            "published. Name the right one in the table's setting published."
        )
    return likely[0] if likely else None


def _time_roles(table: Table, names: list[str], published: int | None) -> Roles:
    if published is None:
        return find_time(table, names, set())
    for column, (name, cells) in enumerate(zip(names, table.columns, strict=True)):
        if column != published and (
            _holds_times(cells) or (re.search("(?i)date|time", name) and _holds_epochs(cells))
        ):
            return find_time(table, names, {published})
    # It has no other time than that of publication, whose hour may stand in a column of its own.
    renamed = ["date" if column == published else name for column, name in enumerate(names)]
    return replace(find_time(table, renamed, set()), time=published)


def _publication_times(table: Table, column: int, roles: Roles, time: Ints, date_order: str | None) -> Ints:
    if (blank := ~has_digits(table.columns[column])).any():
        raise table.refusal(column, blank, "is not a time. Give every row its publication time.")
    published = time if column == roles.time else parse_times(table, Roles(column, None, [], []), date_order)
    # A date alone does not say at what hour.
    published = published + DAY * (published % DAY == 0)
    if (early := published < time).any():
        remedy = 'Correct the row, or if these are no publication times, set the table\'s published to "".'
        raise table.refusal(column, early, f"is before the row's own time. {remedy}")
    return np.asarray(published)


def _refuse_other_times(table: Table, free: dict[int, str]) -> None:
    """To ignore publication times under an unknown name would leak the future."""
    for column, name in free.items():
        if _holds_times(table.columns[column]):
            raise InputError(
                f"{table.header_place}: the column {name!r} holds times too. If they say when each row was "
                f'published, set the table\'s published to "{name}". If not, set it to "", or delete the column.'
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

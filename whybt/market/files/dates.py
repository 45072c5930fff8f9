"""Times in any common spelling, as UTC milliseconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whybt.arrays import Floats, Ints
from whybt.market.files.columns import Roles
from whybt.market.files.numbers import parse_numbers
from whybt.market.files.table import Column, Table, is_text, matches, try_cast
from whybt.market.times import DAY, HOUR, MINUTE, SECOND, from_datetime

_EARLIEST, _LATEST = (from_datetime(datetime(year, 1, 1, tzinfo=UTC)) for year in (1900, 2200))
_SPREADSHEET_DAYS_TO_1970 = 25569
_REMEDY = "Write times like 2024-01-31 16:00, or export the file again."

_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:[Tt\s,_]+(?P<clock>\d\d?:\d\d.*|\d{6}[Zz]?))?$"
_CLOCK = re.compile(
    r"(?:(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?(?: utc| \(.*\))?"
)
_ZONE_IN_NAME = re.compile(
    r"(?i:local|(utc|gmt) ?[-+]0?[1-9])|\b([ECMP][SD]?T|[CE]ES?T|[BIJK]ST|MSK|HKT|SGT)\b"
)
_MONTH_NAME_FORMATS = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_ORDERS = {"day_first": ("%d %m %Y", "%d %m %y"), "month_first": ("%m %d %Y", "%m %d %y")}


def parse_times(table: Table, roles: Roles, date_order: str | None) -> Ints:
    """A time without a zone is read as UTC. No cell of the time column may be missing."""
    time = _parse_column(table, roles.time, date_order)
    if roles.clock is not None and not (time % DAY).any():
        time = time + _parse_clock_column(table, roles.clock)
    if not (plausible := (time > _EARLIEST) & (time < _LATEST)).all():
        raise table.refusal(roles.time, ~plausible, f"is not a time between 1900 and 2200. {_REMEDY}")
    _check_zone(table, roles.time if roles.clock is None else roles.clock)
    return time


def _parse_column(table: Table, column: int, date_order: str | None) -> Ints:
    cells = table.columns[column]
    if pa.types.is_timestamp(cells.type):
        return _milliseconds(cells)
    if is_text(cells):
        cells = pc.utf8_trim(cells, ' \t\u00a0"')
        if matches(cells.slice(0, 64), r"(?i)^\d([.,]\d{1,5})?e\+\d+$").all():
            cause = "is a time that a spreadsheet rounded. Use the original file, or delete the column."
            raise table.refusal(column, np.array([True]), cause)
    for kind in (pa.int64(), pa.float64()):
        if (numbers := try_cast(cells, kind)) is not None:
            return _from_numbers(table, column, np.asarray(numbers))
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        if (stamps := try_cast(cells, kind)) is not None:
            return _milliseconds(stamps)
    if (is_number := matches(cells, r"^(\d+([.,]\d+)?|\d{1,3}(\D\d{3}){3,})$")).all():
        return _from_numbers(table, column, parse_numbers(table, [column])[column])
    if is_number.mean() > 0.5:
        raise table.refusal(column, ~is_number, "is not a number like the other times. Correct it.")
    return _from_text(table, column, cells, date_order)


def _milliseconds(stamps: Column) -> Ints:
    ticks: Ints = np.asarray(stamps.cast(pa.int64()))
    unit = stamps.type.unit
    return ticks * SECOND if unit == "s" else ticks // {"ms": 1, "us": 10**3, "ns": 10**6}[unit]


def _from_numbers(table: Table, column: int, numbers: Floats | Ints) -> Ints:
    """Each number's size tells its unit, since Binance's dumps change theirs from one month to the next."""
    if not (in_range := (numbers > 10**4) & (numbers < 2**63)).all():
        raise table.refusal(column, ~in_range, f"is not an epoch time or a date. {_REMEDY}")
    if (numbers < 10**5).all():
        return np.rint((numbers - _SPREADSHEET_DAYS_TO_1970) * (DAY // SECOND)).astype(np.int64) * SECOND
    for digits in (8, 10, 12, 14):  # 20240131, 2024013116, 202401311600, 20240131160000
        if 1900 * 10 ** (digits - 4) <= numbers.min() <= numbers.max() < 2100 * 10 ** (digits - 4):
            day, clock = np.divmod(numbers.astype(np.int64) * 10 ** (14 - digits), 10**6)
            days = _each_distinct(pa.array(day), partial(_day, formats=()))
            time = days + _each_distinct(pa.array(clock), lambda number: _clock(f"{number:06}"))
            if not np.isnan(time).any():
                return np.asarray(time, np.int64)
            if digits != 10:  # Epoch seconds of the 2030s have ten such digits too.
                raise table.refusal(column, np.isnan(time), f"is not a date. {_REMEDY}")
    if (too_early := numbers < 10**8).any():
        raise table.refusal(column, too_early, f"is not an epoch time or a date. {_REMEDY}")
    in_seconds = numbers < 10**11
    ticks: Ints = np.where(in_seconds, numbers * SECOND, numbers).round().astype(np.int64)
    ticks //= np.select([ticks < 10**14, ticks < 10**17], [1, 10**3], 10**6)
    return ticks


def _from_text(table: Table, column: int, cells: Column, date_order: str | None) -> Ints:
    parts = pc.extract_regex(pc.replace_substring(cells, "\n", " "), _DAY_AND_CLOCK)
    days = _parse_days(table, column, pc.struct_field(parts, "day"), date_order)
    clocks = _each_distinct(pc.struct_field(parts, "clock"), _clock)
    if np.isnan(clocks).any():
        cause = f"has a time of day or a zone that is not understood. Give a zone as +01:00. {_REMEDY}"
        raise table.refusal(column, np.isnan(clocks), cause)
    return np.asarray(days + clocks, np.int64)


def _parse_days(table: Table, column: int, cells: Column, date_order: str | None) -> Floats:
    readings = {
        order: _each_distinct(cells, partial(_day, formats=formats)) for order, formats in _ORDERS.items()
    }
    order = date_order or min(readings, key=lambda order: np.isnan(readings[order]).sum())
    days = readings.pop(order)
    ((other_order, other_days),) = readings.items()
    if (undated := np.isnan(days) & np.isnan(other_days)).any():
        if matches(table.columns[column], r"^\s*\d\d?:\d\d")[undated.argmax()]:
            cause = "has no date; a spreadsheet loses it when it saves times this way. Use the original file."
            raise table.refusal(column, undated, cause)
        raise table.refusal(column, undated, f"is not a date. {_REMEDY}")
    if np.isnan(days).any():
        remedy = (
            f"Use --set data.date_order={other_order}." if date_order else "Write all dates in one order."
        )
        raise table.refusal(column, np.isnan(days), f"is not a date in the order {order}. {remedy}")
    if date_order:
        return days
    if not np.isnan(other_days).any() and (days != other_days).any():
        raise table.refusal(
            column,
            days != other_days,
            "could have the day or the month first, and no other date settles it. "
            "Use --set data.date_order=day_first or --set data.date_order=month_first.",
        )
    # 24-01-31 is also a day of 2031. The wrong reading scatters neighbouring days over the years.
    year_first = _each_distinct(cells, partial(_day, formats=("%y %m %d",)))
    if np.ptp(year_first) <= np.ptp(days) and (year_first != days).any():
        cause = f"could have the year first. Write four-digit years, or use --set data.date_order={order}."
        raise table.refusal(column, year_first != days, cause)
    return days


def _parse_clock_column(table: Table, column: int) -> Ints:
    cells = pc.utf8_trim_whitespace(table.columns[column].cast(pa.string()))
    if matches(cells, r"^\d\d?$").all():
        cells = pc.binary_join_element_wise(cells, "00", ":")
    elif matches(cells, r"^\d+$").all():  # Spreadsheets drop the leading zeros of 0930 and 093000.
        cells = pc.utf8_lpad(cells, 6 if matches(cells, r"\d{5}").any() else 4, "0")
    clocks = _each_distinct(cells.fill_null(""), lambda text: _clock(text) if text else np.nan)
    if np.isnan(clocks).any():
        raise table.refusal(column, np.isnan(clocks), "is not a time of day. Write it like 16:00.")
    return clocks.astype(np.int64)


def _check_zone(table: Table, column: int) -> None:
    """Times under a name like "Time (EST)" are not UTC, so they must carry their offset."""
    cells = table.columns[column]
    if table.names and _ZONE_IN_NAME.search(table.names[column].replace("_", " ")):
        naive = ~matches(cells.cast(pa.string()), r"(?i):\d\d.*(z|utc|gmt|[-+]\d)|^[^:]*$")
        if naive.any():
            cause = (
                "has no offset, and the column's name says it is not UTC. Add one (+01:00), or export UTC."
            )
            raise table.refusal(column, naive, cause)


def _each_distinct(cells: Column, parse: Callable[[str], float]) -> Floats:
    """Millions of rows hold only thousands of days and times of day, so Python parses those."""
    distinct = cells.unique()
    parsed: Floats = np.array([parse(cell) for cell in distinct.to_pylist()], np.float64)
    return np.asarray(parsed[np.asarray(pc.index_in(cells, distinct))])


def _day(text: str, formats: tuple[str, ...]) -> float:
    """The start of the day that `text` names in one of `formats` or in a clear form, or NaN."""
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", str(text).lower())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(word if word.isdigit() else word[:3] for word in re.findall(r"\d+|[a-z]+", text))
    for form in _MONTH_NAME_FORMATS if re.search("[a-z]", words) else (*formats, "%Y %m %d"):
        with suppress(ValueError):
            return from_datetime(datetime.strptime(words, form).replace(tzinfo=UTC))
    return np.nan


def _clock(text: str) -> float:
    """Milliseconds from UTC midnight to a time of day with an optional zone, or NaN."""
    match = _CLOCK.fullmatch(text.lower())
    if not match:
        return np.nan
    hour, minute, second, hours, minutes = (
        int(match[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if hour > (12 if match["half"] else 24) or max(minute, second, minutes) > 59 or hours > 14:
        return np.nan
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = (hours * HOUR + minutes * MINUTE) * (-1 if match["sign"] == "-" else 1)
    return hour * HOUR + minute * MINUTE + second * SECOND + int(f"{match['fraction'] or '':0<3.3}") - offset

"""Times and timeframes. A time is whole milliseconds since 1970-01-01 UTC, as on Binance."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from whybt.errors import InputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.25 * DAY
FIRST_MONDAY = 4 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=int(time))


def from_datetime(moment: datetime) -> int:
    """A moment without a zone is read as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - _EPOCH) // timedelta(milliseconds=1)


def iso(time: int) -> str:
    """For programs: 2020-10-01T04:00:00Z, with milliseconds only if there are any."""
    return (
        to_datetime(time).isoformat(timespec="milliseconds").removesuffix("+00:00").removesuffix(".000") + "Z"
    )


def readable(time: int) -> str:
    """For people: 2020-10-01 04:00."""
    return f"{to_datetime(time):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def month_name(time: int) -> str:
    return f"{to_datetime(time):%Y-%m}"


def parse_timeframe(text: str) -> int:
    """The length in milliseconds of a timeframe such as 15m, 4h or 1d."""
    # No capital M: on exchanges 1M is a month, which has no fixed length.
    match = re.fullmatch(r"([1-9]\d{0,3}) ?([wWdDhHmsS])", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a timeframe. Write it like 1m, 15m, 4h, 1d or 1w.")
    return int(match[1]) * _UNITS[match[2].lower()]


def timeframe_name(timeframe: int) -> str:
    unit = next(unit for unit, length in _UNITS.items() if timeframe % length == 0)
    return f"{timeframe // _UNITS[unit]}{unit}"


@dataclass(frozen=True, slots=True)
class Period:
    """The times from `start` up to, and not including, `end`."""

    start: int
    end: int

    def overlap(self, other: Period) -> Period:
        return Period(max(self.start, other.start), min(self.end, other.end))


def parse_period(when: str | date) -> Period:
    """The month (2020-10), day (2020-10-15) or instant (2020-10-15T04:00Z) that `when` names."""
    text = when.strip() if isinstance(when, str) else when.isoformat()
    try:
        match = re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?", text)
        if not match:
            moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
            instant = from_datetime(moment.astimezone(UTC) if moment.tzinfo else moment)
            return Period(instant, instant + (DAY if text.isdigit() else 1))
        year, month, day = int(match[1]), int(match[2]), match[3]
        start = from_datetime(datetime(year, month, int(day or 1), tzinfo=UTC))
        if day:
            return Period(start, start + DAY)
        return Period(start, from_datetime(datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)))
    except ValueError, OverflowError:
        raise InputError(
            f"{text!r} is not a date. Write a month (2020-10), a day (2020-10-15) "
            "or a UTC time (2020-10-15T04:00)."
        ) from None

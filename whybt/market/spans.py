"""Lengths of calendar time, such as "15 months"."""

import re
from calendar import monthrange
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from whybt.arrays import Ints
from whybt.errors import InputError
from whybt.market.times import DAY, FIRST_MONDAY, HOUR, MINUTE, WEEK, Period, from_datetime, to_datetime

_LENGTHS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE}


@dataclass(frozen=True)
class Span:
    """A number of months, or else of milliseconds."""

    months: int = 0
    length: int = 0

    @staticmethod
    @cache
    def parse(text: str, timeframe: int | None = None) -> Span:
        """With a `timeframe`, it may also be a number of candles."""
        lengths = _LENGTHS | ({"candle": timeframe} if timeframe else {})
        match = re.fullmatch(rf"(\d{{1,3}}) ?(month|{'|'.join(lengths)})s?", text.strip().lower())
        if not match:
            last = "'1 day' or '1 candle'" if timeframe else "'1 day' or '4 hours'"
            raise InputError(f"{text!r} is not a span. Write it like '15 months', '2 weeks', {last}.")
        count, unit = int(match[1]), match[2]
        return Span(months=count) if unit == "month" else Span(length=count * lengths[unit])

    def shift(self, time: int, steps: int) -> int:
        if not self.months:
            return time + steps * self.length
        moment = to_datetime(time)
        year, month = divmod(moment.year * 12 + moment.month - 1 + steps * self.months, 12)
        day = min(moment.day, monthrange(year, month + 1)[1])
        return from_datetime(moment.replace(year=year, month=month + 1, day=day))

    def after(self, times: Ints) -> Ints:
        return (
            np.array([self.shift(time, 1) for time in times.tolist()]) if self.months else times + self.length
        )

    def period_of(self, time: int) -> Period:
        """The period that holds `time`.

        Periods are fixed to the calendar (quarters start in January, weeks on Monday), so that runs with
        different starts refit at the same moments.
        """
        if self.length:
            start = time - (time - FIRST_MONDAY) % self.length
        else:
            moment = to_datetime(time)
            start = self.shift(0, ((moment.year - 1970) * 12 + moment.month - 1) // self.months)
        return Period(start, self.shift(start, 1))

    def cover(self, period: Period) -> list[Period]:
        """Every period of this length that overlaps `period`."""
        periods = [self.period_of(period.start)]
        while periods[-1].end < period.end:
            periods.append(self.period_of(periods[-1].end))
        return periods


def span_check(*, zero: bool = False, candles: bool = False) -> BeforeValidator:
    def checked(value: object) -> object:
        if Span.parse(str(value), 1 if candles else None) == Span() and not zero:
            raise InputError(f"{value!r} is not a span, as it is empty. Make it longer.")
        return value

    return BeforeValidator(checked)


SpanText = Annotated[str, span_check()]
MONTH = Span(months=1)

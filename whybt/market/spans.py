"""Lengths of calendar time, such as "15 months"."""

import re
from calendar import monthrange
from dataclasses import dataclass

from whybt.errors import InputError
from whybt.market.times import DAY, FIRST_MONDAY, Period, from_datetime, to_datetime


@dataclass(frozen=True)
class Span:
    """A number of months, or else of days."""

    months: int = 0
    days: int = 0

    @classmethod
    def parse(cls, text: str) -> "Span":
        match = re.fullmatch(r"([1-9]\d{0,2}) ?(month|week|day)s?", text.strip().lower())
        if not match:
            raise InputError(f"{text!r} is not a span. Write it like '15 months', '2 weeks' or '1 day'.")
        count, unit = int(match[1]), match[2]
        return cls(months=count) if unit == "month" else cls(days=count * (7 if unit == "week" else 1))

    def shift(self, time: int, steps: int) -> int:
        if self.days:
            return time + steps * self.days * DAY
        moment = to_datetime(time)
        year, month = divmod(moment.year * 12 + moment.month - 1 + steps * self.months, 12)
        day = min(moment.day, monthrange(year, month + 1)[1])
        return from_datetime(moment.replace(year=year, month=month + 1, day=day))

    def period_of(self, time: int) -> Period:
        """The period that holds `time`.

        Periods are fixed to the calendar (quarters start in January, weeks on Monday), so that runs with
        different starts refit at the same moments.
        """
        if self.days:
            start = time - (time - FIRST_MONDAY) % (self.days * DAY)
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


MONTH = Span(months=1)

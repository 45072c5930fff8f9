from datetime import UTC, date, datetime

import pytest

from tests.markets import START, random_candles
from whybt import InputError
from whybt.market.spans import Span
from whybt.market.times import HOUR, Period, iso, parse_period, parse_timeframe


@pytest.mark.parametrize(
    ("when", "start", "end"),
    [
        ("2020-12", "2020-12-01T00:00:00Z", "2021-01-01T00:00:00Z"),
        (" 2020/2 ", "2020-02-01T00:00:00Z", "2020-03-01T00:00:00Z"),
        ("2020-02-29", "2020-02-29T00:00:00Z", "2020-03-01T00:00:00Z"),
        ("20200229", "2020-02-29T00:00:00Z", "2020-03-01T00:00:00Z"),
        (date(2020, 2, 29), "2020-02-29T00:00:00Z", "2020-03-01T00:00:00Z"),
        ("2020-02-29 04:00 UTC", "2020-02-29T04:00:00Z", "2020-02-29T04:00:00.001Z"),
        ("2020-02-29T04:00+09:00", "2020-02-28T19:00:00Z", "2020-02-28T19:00:00.001Z"),
        (datetime(2020, 2, 29, 4, tzinfo=UTC), "2020-02-29T04:00:00Z", "2020-02-29T04:00:00.001Z"),
    ],
)
def test_periods(when, start, end):
    period = parse_period(when)
    assert (iso(period.start), iso(period.end)) == (start, end)


@pytest.mark.parametrize("when", ["2020-13", "2021-02-29", "01/02/2020", "yesterday", "", "9999-12"])
def test_bad_dates_are_refused(when):
    with pytest.raises(InputError, match="is not a date"):
        parse_period(when)


def test_a_capital_m_is_not_taken_for_minutes():
    assert parse_timeframe("4H") == 4 * HOUR
    with pytest.raises(InputError):
        parse_timeframe("1M")


@pytest.mark.parametrize(
    ("span", "start", "end"),
    [("3 months", "2024-04-01", "2024-07-01"), ("1 Week", "2024-05-13", "2024-05-20")],
)
def test_refit_periods_are_fixed_to_the_calendar(span, start, end):
    found = Span.parse(span).period_of(parse_period("2024-05-17").start)
    assert found == Period(parse_period(start).start, parse_period(end).start)


def test_a_month_before_the_31st_is_the_last_day():
    assert iso(Span.parse("1 month").shift(parse_period("2024-03-31").start, -1)) == "2024-02-29T00:00:00Z"


def test_a_months_first_decision_is_on_the_last_candle_of_the_month_before():
    candles = random_candles(0)
    february = candles[candles.decided_in(parse_period("2021-02"))]
    assert (iso(february.time[0]), iso(february.time[-1])) == ("2021-01-31T20:00:00Z", "2021-02-28T16:00:00Z")


def test_a_row_is_not_settled_while_its_next_candle_is_behind_a_gap():
    candles = random_candles(0, gaps=1)
    [gap] = candles.gaps()
    period = Period(START, gap.end)
    assert candles.settled_in(period).stop == candles.decided_in(period).stop - 1

from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.market.files.samples import HEADER, VALUES, assert_is_sample, read, refusal, rows, values_of
from whybt.market.times import DAY, HOUR, MINUTE, iso

A, B, C, D = rows()


def at(times):
    return [HEADER, *(f"{time},1,1,1,1,1" for time in times)]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(rows()), max_size=4).flatmap(lambda more: st.permutations(rows() + more)))
def test_order_and_equal_duplicates_change_nothing(tmp_path_factory, lines):
    reading = read(tmp_path_factory.mktemp("series"), [HEADER, *lines])
    assert_is_sample(reading)
    assert (reading.duplicates, reading.impossible) == (len(lines) - 4, 0)


def test_newest_first_and_duplicates_are_noted(tmp_path):
    notes = read(tmp_path, [HEADER, D, C, C, B, A]).notes
    assert notes == ("Rows were newest first.", "Dropped 1 exact duplicate.")


def test_conflicting_duplicates_name_both_lines(tmp_path):
    message = refusal(tmp_path, [HEADER, D, B, C, B.replace("2000.25", "3"), A], drop_impossible=True)
    assert "line 5: conflicting duplicates for 2024-01-30 04:00" in message
    assert "line 3 has open 1240.1" in message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-01-30 16:00,5,4,6,5,1", "the high is below the low (open 5, high 4, low 6"),
        ("2024-01-30 16:00,5,6,4,,1", "a value is missing"),
        ("2024-01-30 16:00,0,0,0,0,0", "a price is not above zero"),
        ("2024-01-30 16:07,5,6,4,5,1", "2024-01-30 16:07 falls between the other 4h candles"),
    ],
)
def test_impossible_candles_are_refused_or_dropped(tmp_path, row, cause):
    lines = [HEADER, A, B, C, D, row]
    message = refusal(tmp_path, lines)
    assert f"line 6: {cause}" in message
    assert "--set data.drop_impossible=true" in message
    reading = read(tmp_path, lines, drop_impossible=True)
    assert_is_sample(reading)
    assert (reading.impossible, reading.notes) == (1, ("Dropped 1 impossible candle.",))


@pytest.mark.parametrize("hours", [4, 24])
@pytest.mark.parametrize(("name", "short"), [("time", 0.001), ("time", 1), ("time", 60), ("Close time", 0)])
def test_stamps_at_the_end_move_to_the_open(tmp_path, hours, name, short):
    lines = rows(lambda moment: str(moment + timedelta(hours=hours, seconds=-short)), hours=hours)
    reading = read(tmp_path, [HEADER.replace("time", name), *lines])
    assert_is_sample(reading, hours)
    assert reading.notes == ("Times were at each candle's end, and were moved to its open.",)


def test_gaps_stay_gaps(tmp_path):
    candles = read(tmp_path, [HEADER, A, B, D]).candles
    assert (candles.timeframe, values_of(candles)) == (4 * HOUR, VALUES[:2] + VALUES[3:])


def test_a_thin_market_keeps_its_timeframe(tmp_path):
    minutes = [0, 2, 4, 5, 7, 9, 10, 13]
    assert read(tmp_path, at(1706572800 + 60 * minute for minute in minutes)).candles.timeframe == MINUTE


@pytest.mark.parametrize("days", [3, 40])
def test_daily_candles_at_local_midnight_get_one_hour(tmp_path, days):
    candles = read(tmp_path, at(pd.date_range("2024-03-09", periods=days, tz="America/New_York"))).candles
    assert (candles.timeframe, len(candles), candles.gaps()) == (DAY, days, [])
    assert iso(candles.time[-1]).endswith("T05:00:00Z")


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["2024-01-30"], "line 2: one candle does not tell the timeframe"),
        (pd.date_range("2024-01-01", periods=5, freq="MS"), "less than a month"),
        ([1706572800000, 1706572800250], "must last whole seconds"),
        (
            [*pd.date_range("2024-01-01", periods=20), *pd.date_range("2024-01-21", periods=50, freq="h")],
            "line 2: from 2024-01-01 00:00 rows are 1d apart, and elsewhere 1h",
        ),
    ],
)
def test_rows_without_one_timeframe_are_refused(tmp_path, times, expected):
    assert expected in refusal(tmp_path, at(times))

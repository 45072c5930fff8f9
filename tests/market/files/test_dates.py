from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.market.files.samples import HEADER, assert_is_sample, read, refusal, rows
from whybt.market.times import iso

SEMICOLONS = HEADER.replace(",", ";")
INDIA, NEW_YORK = timezone(timedelta(hours=5.5)), timezone(timedelta(hours=-5))
FORMS = [
    "%Y-%m-%dT%H:%M:%S.000Z",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M",
    "%Y.%m.%d %H:%M:%S,%f",
    "%Y%m%d %H%M%S",
    "%Y%m%d%H%M",
    "%Y%m%d%H",
    "%d %b %Y %H:%M",
    "%B %d, %Y, %I:%M %p",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%d-%b-%y %H:%M",
]


def at(*times, header=SEMICOLONS):
    return [header, *(f"{time};1;1;1;1;1" for time in times)]


@pytest.mark.parametrize(
    "time",
    [
        *(f"{{:{form}}}".format for form in [*FORMS, "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p"]),
        *(lambda m, scale=scale: str(int(m.timestamp()) * scale) for scale in (1, 10**3, 10**6, 10**9)),
        lambda m: str(int(m.timestamp()) * (10**3 if m.hour < 8 else 10**6)),
        lambda m: str(m.timestamp()),
        lambda m: f"{m.timestamp() * 1000:,.0f}",
        lambda m: f"{m.timestamp() / 86400 + 25569:.6f}".replace(".", ","),
        lambda m: m.astimezone(INDIA if m.hour < 8 else NEW_YORK).isoformat(),
        lambda m: f"{m.astimezone(NEW_YORK):%d.%m.%Y %H:%M:%S.000 GMT%z}",
    ],
)
def test_spellings(tmp_path, time):
    assert_is_sample(read(tmp_path, [SEMICOLONS, *rows(time, separator=";")]))


@pytest.mark.parametrize(
    ("names", "form"),
    [
        ("Date,Time", "%Y.%m.%d,%H:%M:%S"),
        ("Time,Date", "%I:%M %p,%d/%m/%Y"),
        ("<DATE>,<TIME>", "%Y%m%d,%H%M%S"),
        ("date,hour", "%Y-%m-%d,%H"),
        ("date,time", "%Y-%m-%d %H:%M,%H:%M"),
        (None, "%Y.%m.%d,%H:%M"),
    ],
)
def test_date_and_clock_in_two_columns(tmp_path, names, form):
    header = [HEADER.replace("time", names)] if names else []
    assert_is_sample(read(tmp_path, header + rows(f"{{:{form}}}".format)))


@pytest.mark.parametrize(("order", "first"), [("day_first", "2024-02-01"), ("month_first", "2024-01-02")])
def test_the_setting_settles_the_order(tmp_path, order, first):
    lines = at("01/02/2024 00:00", "01/02/2024 04:00")
    assert f"--set data.date_order={order}" in refusal(tmp_path, lines)
    assert iso(read(tmp_path, lines, date_order=order).candles.time[0]) == f"{first}T00:00:00Z"


def test_a_setting_that_the_file_contradicts_is_refused(tmp_path):
    message = refusal(tmp_path, at("12/01/2024", "13/01/2024"), date_order="month_first")
    assert "line 3: '13/01/2024'" in message
    assert "--set data.date_order=day_first" in message


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            at("13/01/2024", "14/01/2024", "01/15/2024"),
            "line 4: '01/15/2024' in column 'time' is not a date in",
        ),
        (at("2024-02-28", "2024-02-30"), "line 3: '2024-02-30' in column 'time' is not a date"),
        (at("20240228", "20240230"), "line 3: '20240230' in column 'time' is not a date"),
        (at("24-01-30", "24-01-31"), "could have the year first"),
        (at("00:00.0", "00:00.0"), "line 2: '00:00.0' in column 'time' has no date"),
        (at("1.70657E+12", "1.70659E+12"), "a spreadsheet rounded"),
        (at(1706572800, "17065x7200", 1706601600), "line 3: '17065x7200'"),
        (at(0, 1), "line 2: '0' in column 'time' is not an epoch time"),
        (at("2024-01-30 04:00 EST", "2024-01-30 08:00 EST"), "a zone that is not understood"),
        (at("2024-01-30 04:00", "2024-01-30 25:00"), "line 3: "),
        (at("2024-01-30", "0024-01-31"), "line 3: '0024-01-31' in column 'time' is not a time between"),
        (at("2024-01-30 04:00", header=SEMICOLONS.replace("time", "Time (UTC+8)")), "says it is not UTC"),
    ],
)
def test_unclear_times_are_refused(tmp_path, lines, expected):
    assert expected in refusal(tmp_path, lines)


@settings(max_examples=60)
@given(
    st.dates(datetime(1990, 1, 1, tzinfo=UTC).date(), datetime(2060, 1, 1, tzinfo=UTC).date()),
    st.sampled_from(FORMS),
)
def test_any_day_survives_any_clear_form(tmp_path_factory, day, form):
    times = [datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(hours=h) for h in range(26)]
    candles = read(tmp_path_factory.mktemp("dates"), at(*(f"{time:{form}}" for time in times))).candles
    assert candles.time.tolist() == [time.timestamp() * 1000 for time in times]

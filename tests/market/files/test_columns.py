import pytest

from tests.market.files.samples import HEADER, VALUES, assert_is_sample, read, refusal, rows


@pytest.mark.parametrize(
    "header",
    [
        "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "t,o,h,l,c,v",
        "Open time,Open Price,High Price,Low Price,Last,Vol.",
        "Date,Open,High,Low,Price,Volume",
        "Price,Open,High,Low,Close/Last,Volume",
        ",1. open,2. high,3. low,4. close,5. volume",
        "time_period_start,price_open,price_high,price_low,price_close,volume_traded",
        "Time (UTC),Open_BTC-USD,High_BTC-USD,Low_BTC-USD,Close_BTC-USD,Volume_BTC-USD",
        "openTime,openPrice,highPrice,lowPrice,closePrice,baseVolume",
    ],
)
def test_names(tmp_path, header):
    assert_is_sample(read(tmp_path, [header, *rows()]))


def test_columns_in_any_order_among_lookalikes(tmp_path):
    header = ",Adj Close,Open interest,vol_20,volume,close,low,high,open,trade_date"
    lines = [f"{i},1,2,calm," + ",".join(reversed(row.split(","))) for i, row in enumerate(rows())]
    assert_is_sample(read(tmp_path, [header, *lines]))


@pytest.mark.parametrize(
    ("names", "cells", "chosen"),
    [
        ("Volume USDT,Volume BTC", "{quote},{base}", "Volume BTC"),
        ("Volume BTC,Volume USDT", "{quote},{base}", "Volume USDT"),
        ("volumeto,volumefrom", "{quote},{base}", "volumefrom"),
        ("volume,quoteVolume", "{quote},{base}", "quoteVolume"),
        ("Taker buy base asset volume,Quote asset volume,Volume", "1,{quote},{base}", "Volume"),
        ("tick_volume,real_volume", "7,{base}", "real_volume"),
        ("<TICKVOL>,<VOL>", "{base},0", "<TICKVOL>"),
    ],
)
def test_the_base_volume_is_chosen_and_named(tmp_path, names, cells, chosen):
    lines = [
        row.rpartition(",")[0] + "," + cells.format(base=volume, quote=volume * low)
        for row, (_, _, low, _, volume) in zip(rows(), VALUES, strict=True)
    ]
    reading = read(tmp_path, [HEADER.replace("volume", names), *lines])
    assert_is_sample(reading)
    assert reading.notes == (f"Took volume from column {chosen!r}.",)


def test_without_a_header_an_average_price_is_not_taken_for_volume(tmp_path):
    cells = [row.split(",") for row in rows()]
    reading = read(tmp_path, [",".join([*row[:5], row[4], row[5], "12"]) for row in cells])
    assert_is_sample(reading)
    assert "volume from column 7" in reading.notes[0]


def test_without_a_header_a_trade_count_is_not_taken_for_volume(tmp_path):
    assert_is_sample(read(tmp_path, [row + ",12" for row in rows()]))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["Datum,Erster,Hoch,Tief,Schluss,Umsatz", *rows()],
            "line 1: there is no column for open, high, low",
        ),
        (["Title", "time,open,high,low,close,trades", *rows()], "line 2: there is no column for volume"),
        ([HEADER + ",Close", *(row + ",1" for row in rows())], "several columns could be the close"),
        ([HEADER[5:], *(row[17:] for row in rows())], "there is no column of dates"),
        ([row.rpartition(",")[0] for row in rows()], "there is no header, and rows have 5 fields"),
        (
            [HEADER + ",symbol", *(f"{row},{coin}" for row, coin in zip(rows(), "AABB", strict=True))],
            "line 4: 'B' in column 'symbol' is a second symbol",
        ),
    ],
)
def test_unclear_columns_are_refused(tmp_path, lines, expected):
    assert expected in refusal(tmp_path, lines)


def test_prices_in_another_order_are_not_dropped_as_impossible(tmp_path):
    swapped = [",".join(row.split(",")[i] for i in (0, 3, 2, 1, 4, 5)) for row in rows()]
    assert "come in the order time, open" in refusal(tmp_path, swapped, drop_impossible=True)

import pytest

from tests.market.files.samples import HEADER, assert_is_sample, read, refusal, rows
from whybt.errors import InputError
from whybt.market.files import read_candles

A, B, C, D = rows()


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", ", " ; ", " "])
@pytest.mark.parametrize("has_header", [True, False])
def test_separators(tmp_path, separator, has_header):
    header = [HEADER.replace(",", separator)] * has_header
    assert_is_sample(read(tmp_path, header + rows(lambda moment: moment.isoformat(), separator=separator)))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_byte_order_mark(tmp_path, end):
    assert_is_sample(read(tmp_path, "\ufeff" + end.join(["Kurse für März", HEADER, A, B, C, D])))


@pytest.mark.parametrize(
    ("lines", "notes"),
    [
        ([HEADER, A, "", "  ", B, C, D, ""], ()),
        (
            ["BTC prices", "Exported,2024-02-01", "", HEADER, A, B, C, D],
            ("Skipped 2 lines above the table.",),
        ),
        (
            [HEADER, "Ticker" + ",1INCH-USD" * 5, "Date,,,,,", A, B, C, D],
            ("Dropped 2 rows without a candle.",),
        ),
        ([HEADER, A, B, HEADER, ",,,,,", C, D], ("Dropped 2 rows without a candle.",)),
        ([HEADER, A, B, C, D, "Source: an exchange, 2024"], ("Dropped 1 line of text without data.",)),
        ([HEADER, A, B, C, D, ",1,2,1,2,3"], ("Dropped 1 last row without a time.",)),
        ([HEADER, A, B, C, D, "Total,,,,,2048.875"], ("Dropped 1 row without a candle.",)),
        ([HEADER, A, B, C, D, "2024-01-30 16:00" + ",null" * 5], ("Dropped 1 row without prices.",)),
        ([HEADER, *(row + "," for row in rows())], ()),
        ([HEADER + ",", A, B, C, D], ()),
        ([HEADER + ",note", *(row + ',"two\nlines"' for row in rows())], ()),
    ],
)
def test_what_surrounds_the_candles_is_dropped_and_counted(tmp_path, lines, notes):
    reading = read(tmp_path, lines)
    assert_is_sample(reading)
    assert reading.notes == notes


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([HEADER, A, B, C, "2024-01-30 12:00,998.2,10"], "line 5: '2024-01-30 12:00,998.2,10' has 3 fields"),
        ([HEADER, A, "", B + ",5", C, D], "line 4: "),
        ([HEADER, *rows(number=lambda x: f"{x:.2f}".replace(".", ","))], "line 1: the header has 6 fields"),
        ([HEADER, A, ",1,2,1,2,3", C, D], "line 3: '' in column 'time' is not a time"),
        ([HEADER, A, B, ",1,2,1,2,3", ",1,2,1,2,3"], "line 4: '' in column 'time' is not a time"),
        ([HEADER + ",note", A + ",", B + ',"oops', C + ",", D + ","], "line 3: a quotation mark"),
        ([HEADER], "holds no candles"),
        (HEADER, "holds no candles"),
        ("", "is empty"),
        (["<html>", "<body>Not found</body>"], "holds no candles"),
        ([HEADER, A, B, "time,close,high,low,open,volume", C], "line 4: 'close' in column 'open' starts a"),
    ],
)
def test_damage_is_refused_at_its_line(tmp_path, lines, expected):
    assert expected in refusal(tmp_path, lines)


def test_line_numbers_count_every_line_of_the_file(tmp_path):
    bad = C.replace("990.4", "oops")
    lines = [
        "Title",
        "",
        HEADER + ",note",
        A + ',"two\nlines"',
        "",
        "# comment",
        ",,,,,,",
        B + ",",
        bad + ",",
    ]
    assert "line 10: 'oops' in column 'low'" in refusal(tmp_path, lines)


def test_a_late_row_in_another_spelling_is_read_or_refused(tmp_path):
    lines = [HEADER, *(f"{1706572800 + 60 * i},1.5,1.5,1.5,1.5,1.25" for i in range(40_000)), "# the end"]
    reading = read(tmp_path, [*lines, f'{1706572800 + 60 * 40_000},1.5,1.5,1.5,1.5,"1,250"'])
    assert reading.candles.volume[[0, -1]].tolist() == [1.25, 1250]
    assert reading.notes == ("Dropped 1 line of text without data.",)
    assert "line 40003: 'x' in column 'high'" in refusal(tmp_path, [*lines, "1800000000,1,x,1,1,1"])


def test_another_encoding_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join([HEADER, A, B]), encoding="utf-16")
    with pytest.raises(InputError, match=r"a\.csv, line 1: .* not UTF-8 text\. Save the file as CSV UTF-8"):
        read_candles(tmp_path / "a.csv")

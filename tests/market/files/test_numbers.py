import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.market.files.samples import HEADER, assert_is_sample, read, refusal, rows

SEMICOLONS = HEADER.replace(",", ";")


def spelled(text, group, mark):
    return text.translate({ord(","): group, ord("."): mark})


def with_cells(prices, volumes):
    days = enumerate(zip(prices, volumes, strict=True), 1)
    return [SEMICOLONS, *(f"2024-01-{day:02};{p};{p};{p};{p};{v}" for day, (p, v) in days)]


@pytest.mark.parametrize(
    "number",
    [
        "{:,}".format,
        "${:,.4f}".format,
        "{:.8E}".format,
        lambda x: spelled(f"{x:,}", "", ","),
        lambda x: spelled(f"{x:,}", ".", ",") + " €",
        lambda x: spelled(f"{x:,}", "\u00a0", ","),
        lambda x: spelled(f"{x:,}", "'", "."),
        lambda x: f"{x / 1000:.6f}K",
    ],
)
def test_spellings(tmp_path, number):
    assert_is_sample(read(tmp_path, [SEMICOLONS, *rows(number=number, separator=";")]))


@pytest.mark.parametrize(
    ("prices", "volumes", "expected"),
    [
        (["1.5", "1.6"], ["1,234", "2,345"], [1234, 2345]),
        (["1,5", "1,6"], ["1,234", "2,345"], [1.234, 2.345]),
        (["1,5", "1,6"], ["1.234", "2.345"], [1234, 2345]),
        (["1.500", "1.600"], ["1.234", "2.345"], [1.234, 2.345]),
        (["1", "2"], ["0,234", "2,345"], [0.234, 2.345]),
        (["1", "2"], ["12,34,567", "2,345"], [1234567, 2345]),
        (["1", "2"], ["1.1M", "8.2 B"], [1_100_000, 8_200_000_000]),
    ],
)
def test_the_file_settles_the_decimal_mark(tmp_path, prices, volumes, expected):
    assert read(tmp_path, with_cells(prices, volumes)).candles.volume.tolist() == expected


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        (["1,234", "1,235"], "line 2: '1,234' in column 'open' could have a decimal comma or a thousands"),
        (["1.5", "1,6", "1.7"], "line 3: '1,6' in column 'open' does not have the decimal mark '.'"),
        (["1.5", "#DIV/0!"], "line 3: '#DIV/0!' in column 'open' is not a number"),
        (
            ["134", "14.748.800.659.179.600"],
            "line 3: '14.748.800.659.179.600' in column 'open' is not a price",
        ),
    ],
)
def test_unclear_numbers_are_refused(tmp_path, prices, expected):
    assert expected in refusal(tmp_path, with_cells(prices, [5] * len(prices)))


@settings(max_examples=40)
@given(
    numbers=st.lists(st.decimals("0.00000001", "999999999999", places=14), min_size=2, max_size=20),
    marks=st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ",")]),
)
def test_text_becomes_the_correctly_rounded_float(tmp_path_factory, numbers, marks):
    cells = [spelled(f"{number:,.14f}", *marks) for number in numbers]
    candles = read(tmp_path_factory.mktemp("numbers"), with_cells(cells, cells)).candles
    assert candles.close.tolist() == candles.volume.tolist() == [float(number) for number in numbers]

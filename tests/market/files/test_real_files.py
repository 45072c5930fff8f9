import pandas as pd
import pytest

from whybt.errors import InputError
from whybt.market.files import read_candles


@pytest.mark.parametrize(
    ("pattern", "rows", "timeframe", "first", "gaps"),
    [
        ("binance_vision_ms*", 671, "1h", "2021-02-01T00", 1),
        ("binance_vision_us*", 1440, "1m", "2025-01-01T00", 0),
        ("coinmarketcap*", 399, "1d", "2024-11-03T00", 0),
        ("cryptodatadownload*", 3142, "1d", "2017-08-17T00", 4),
        ("freqtrade*", 1881, "1d", "2017-08-17T00", 0),
        ("investing*", 1588, "1d", "2020-01-01T00", 0),
        ("kaggle*", 199, "4h", "2025-11-23T12", 0),
        ("kraken*", 3727, "1d", "2013-10-06T00", 11),
        ("metatrader5*", 399, "4h", "2019-01-01T00", 0),
        ("tradingview*", 399, "4h", "2020-01-13T16", 1),
        ("yahoo*", 363, "1d", "2020-06-20T00", 2),
        ("yfinance*", 2539, "1d", "2019-01-01T00", 0),
    ],
)
def test_exports_load_with_no_options(shared, pattern, rows, timeframe, first, gaps):
    found = read_candles(shared / "data/as_saved" / pattern).summary()
    assert (found["rows"], found["timeframe"], len(found["gaps"])) == (rows, timeframe, gaps)
    assert found["first"] == f"{first}:00:00Z"


@pytest.mark.parametrize("folder", ["candles_4h", "daily", "hourly"])
def test_clean_files_keep_their_exact_values(shared, folder):
    paths = sorted((shared / "data" / folder).iterdir())
    assert paths
    for path in paths:
        frame = pd.read_csv(path, dtype=str) if path.suffix == ".csv" else pd.read_feather(path)
        for name, values in read_candles(path).candles.columns.items():
            assert values.tolist() == list(map(float, frame.rename(columns=str.lower)[name])), path.name


def test_two_exports_of_one_market_agree(shared):
    one, other = (
        read_candles(shared / "data/as_saved" / name).candles for name in ("cryptodata*", "freqtrade*")
    )
    for name in ("time", "open", "high", "low", "close", "volume"):
        assert getattr(one, name)[:100].tolist() == getattr(other, name)[:100].tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("close_only", "line 1: there is no column for open, high, low"),
        ("conflicting_duplicates", "line 61: conflicting duplicates"),
        ("prices_damaged_in_spreadsheet", "line 2: .* a spreadsheet has lost its decimal point"),
        ("times_lost_in_spreadsheet", "line 2: .* has no date"),
    ],
)
def test_damaged_files_are_refused(shared, name, expected):
    with pytest.raises(InputError, match=expected):
        read_candles(shared / f"data/must_refuse/{name}.csv")

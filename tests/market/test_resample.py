from dataclasses import replace

import numpy as np
import pytest

from tests.markets import as_frame, random_candles
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.resample import resample
from whybt.market.times import DAY, HOUR, WEEK, readable

RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def test_an_equal_timeframe_changes_nothing():
    candles = random_candles(0)
    assert resample(candles, 4 * HOUR) == (candles, ())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("hours", [8, 12, 24])
def test_equals_pandas_on_whole_candles(seed, hours):
    candles = random_candles(seed, gaps=40)[seed:]
    expected = as_frame(candles).resample(f"{hours}h").agg(RULES).dropna()
    opens = expected.index.as_unit("ms").asi8
    whole = (opens >= candles.time[0]) & (opens + hours * HOUR <= candles.close_time[-1])
    coarse, _ = resample(candles, hours * HOUR)
    assert coarse.time.tolist() == opens[whole].tolist()
    np.testing.assert_allclose(as_frame(coarse), expected[whole], rtol=1e-14)


def test_partial_ends_are_dropped_and_an_outage_is_kept():
    full, rows = random_candles(0, count=20), np.delete(np.arange(20), [0, 1, 8])
    candles = Candles(4 * HOUR, full.time[rows], *(column[rows] for column in full.columns.values()))
    daily, notes = resample(candles, DAY)
    assert list(map(readable, daily.time)) == ["2021-01-02 00:00", "2021-01-03 00:00"]
    assert notes == (
        "Resampled 17 candles of 4h to 2 of 1d.",
        "Dropped the partial first 1d candle, which had 4 of 4h.",
        "Dropped the partial last 1d candle, which had 2 of 4h.",
        "Gaps left 1 of the 1d candles incomplete, the first at 2021-01-02 00:00. They are kept.",
    )


def test_weeks_start_on_monday():
    weekly, _ = resample(random_candles(0, count=110), WEEK)
    assert list(map(readable, weekly.time)) == ["2021-01-04 00:00", "2021-01-11 00:00"]


@pytest.mark.parametrize(
    ("shift", "timeframe", "cause"),
    [
        (0, HOUR, "finer than"),
        (0, 6 * HOUR, "not a multiple"),
        (HOUR, DAY, "not aligned"),
        (0, WEEK, "one whole"),
    ],
)
def test_impossible_targets_are_refused(shift, timeframe, cause):
    candles = random_candles(0, count=20)
    with pytest.raises(InputError, match=f"{cause}.*--set data.timeframe=4h"):
        resample(replace(candles, time=candles.time + shift), timeframe)

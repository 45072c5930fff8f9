"""Small synthetic files, and what reading them must give."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from whybt.errors import InputError
from whybt.market.files import read_candles
from whybt.market.settings import DataSettings

HEADER = "time,open,high,low,close,volume"
VALUES = [
    (1200.5, 1250.25, 1190.75, 1240.1, 10.5),
    (1240.1, 1260.0, 1230.3, 1235.7, 2000.25),
    (1235.7, 1238.9, 990.4, 998.2, 31.0),
    (998.2, 1010.6, 995.0, 1005.8, 7.125),
]


def moments(hours=4):
    return [datetime(2024, 1, 30, tzinfo=UTC) + timedelta(hours=hours * i) for i in range(len(VALUES))]


def rows(time="{:%Y-%m-%d %H:%M}".format, number=str, separator=",", hours=4):
    return [
        separator.join([time(moment), *map(number, values)])
        for moment, values in zip(moments(hours), VALUES, strict=True)
    ]


def write(folder, lines, name="candles.csv"):
    path = folder / name
    path.write_bytes((lines if isinstance(lines, str) else "\n".join(lines) + "\n").encode())
    return path


def read(folder, lines, name="candles.csv", **settings):
    return read_candles(write(folder, lines, name), DataSettings(**settings))


def refusal(folder, lines, name="candles.csv", **settings):
    with pytest.raises(InputError) as refused:
        read(folder, lines, name, **settings)
    assert name in str(refused.value)
    return str(refused.value)


def values_of(candles):
    return list(map(tuple, np.column_stack(list(candles.columns.values())).tolist()))


def assert_is_sample(reading, hours=4):
    assert reading.candles.timeframe == hours * 3_600_000
    assert reading.candles.time.tolist() == [moment.timestamp() * 1000 for moment in moments(hours)]
    assert values_of(reading.candles) == VALUES

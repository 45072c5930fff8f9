import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.market.files.samples import HEADER, VALUES, assert_is_sample, moments, read, refusal, values_of
from tests.markets import as_frame, random_candles
from whybt.errors import InputError
from whybt.market.files import read_candles

NAMES = HEADER.split(",")
LISTS = [[int(moment.timestamp() * 1000), *values] for moment, values in zip(moments(), VALUES, strict=True)]
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in LISTS]


def sample_frame():
    return pd.DataFrame(VALUES, index=pd.DatetimeIndex(moments()), columns=NAMES[1:])


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.tz_localize(None),
        lambda frame: frame.tz_convert("Asia/Tokyo"),
        lambda frame: frame.set_axis(frame.index.as_unit("s")),
        lambda frame: frame.set_axis([row[0] for row in LISTS]),
        lambda frame: frame.reset_index(),
        lambda frame: frame.reset_index(names="Date").iloc[[2, 0, 3, 1]],
        lambda frame: frame.assign(close_time=frame.index + pd.Timedelta("4h")),
        lambda frame: frame.set_axis(frame.index.normalize()).assign(time=frame.index.time),
        lambda frame: frame.assign(symbol="ABC").set_index("symbol", append=True).swaplevel(),
        lambda frame: pd.concat({"BTC-USD": frame}, axis=1),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype("Float64"),
        lambda frame: frame.map(lambda value: Decimal(str(value))),
        lambda frame: pd.DataFrame(LISTS),
    ],
)
def test_frames(change):
    assert_is_sample(read_candles(change(sample_frame())))


def test_a_frame_is_neither_shared_nor_frozen():
    frame = sample_frame()
    candles = read_candles(frame).candles
    assert not np.shares_memory(candles.close, frame["close"].to_numpy())
    frame.iloc[0, 3] = 1.0
    assert values_of(candles) == VALUES
    assert all(column.flags.c_contiguous for column in (candles.time, *candles.columns.values()))


def test_a_frame_is_refused_by_row():
    frame = sample_frame()
    frame.iloc[2, 1] = 1.0
    with pytest.raises(InputError, match="The DataFrame, row 3: the high is below the low"):
        read_candles(frame)
    with pytest.raises(InputError, match=r"row 1: .* in column 'open' is a time, not a number"):
        read_candles(frame.assign(open=frame.index))
    with pytest.raises(InputError, match="holds no candles"):
        read_candles(pd.DataFrame())


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(LISTS),
        json.dumps([list(map(str, row)) for row in LISTS], indent=2),
        json.dumps(OBJECTS),
        json.dumps({"error": [], "result": {"ABCUSD": LISTS, "last": 5}}),
        json.dumps({"s": "ok"} | {name[0]: [row[name] for row in OBJECTS] for name in NAMES}),
        "\n".join(map(json.dumps, OBJECTS)),
        *(
            sample_frame().to_json(orient=o, date_format="iso")
            for o in ("columns", "index", "split", "table")
        ),
    ],
)
def test_json(tmp_path, text):
    assert_is_sample(read(tmp_path, text, "candles.json"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps(LISTS, indent=0)[:40], "line 6, column 5: this is not valid JSON"),
        (json.dumps({"ABC": LISTS, "XYZ": LISTS}), "holds no table of candles"),
        ('{"code": -1121, "msg": "Invalid symbol."}', "holds no table of candles"),
        (json.dumps([*LISTS, [1, 2]]), "item 5: [1, 2] has 2 values"),
        ("5", "holds no table of candles"),
        (json.dumps([*LISTS, [float("inf"), 1, 1, 1, 1, 1]]), "item 5: 'inf' in column 1"),
    ],
)
def test_bad_json_is_refused(tmp_path, text, expected):
    assert expected in refusal(tmp_path, text, "candles.json")


@pytest.mark.parametrize("name", ["candles.parquet", "candles.feather"])
def test_a_damaged_binary_file_is_refused(tmp_path, name):
    assert "is not valid Parquet or Feather" in refusal(tmp_path, "PAR1 and no more", name)


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_same_bits(tmp_path, seed):
    expected = random_candles(seed, gaps=5, price=10.0 ** (4 * seed - 5))
    frame = as_frame(expected)
    for name in ("a.csv", "a.csv.zip", "a.csv.gz"):
        frame.to_csv(tmp_path / name)
    frame.to_csv(tmp_path / "comma.csv", sep=";", decimal=",")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.reset_index().to_feather(tmp_path / "a.feather")
    (tmp_path / "a.json").write_text(json.dumps(frame.reset_index().to_dict("records"), default=str))
    for path in tmp_path.iterdir():
        candles = read_candles(path).candles
        assert (candles.time.tolist(), values_of(candles)) == (expected.time.tolist(), values_of(expected))

"""Reading synthetic one-minute candles, against pandas.read_csv with parsed dates.

python -m benchmarks.reading [ROWS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import race, report
from whybt.market.files import read_candles

ROWS = 5_000_000


def write_synthetic(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    close = (30_000 * np.exp(random.normal(0, 0.0005, rows).cumsum())).round(2)
    open_ = np.append(close[0], close[:-1])
    columns = {
        "time": pa.array(np.datetime64("2015-01-01T00:00:00") + 60 * np.arange(rows)),
        "open": open_,
        "high": (np.maximum(open_, close) + random.exponential(5, rows)).round(2),
        "low": (np.minimum(open_, close) * (1 - random.exponential(0.0002, rows))).round(2),
        "close": close,
        "volume": random.lognormal(2, 1, rows).round(6),
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_header="none"))


def compare(_file: str = "", rows: int = ROWS) -> None:
    """The other benchmarks' file is too small for this one, which generates its own."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "synthetic_1m.csv"
        write_synthetic(path, rows)
        seconds = race(lambda: read_candles(path), lambda: pd.read_csv(path, parse_dates=["time"]), rounds=3)
    report(f"Reading {rows:,} synthetic one-minute rows", "pandas.read_csv", *seconds)


if __name__ == "__main__":
    compare(rows=int(sys.argv[1]) if sys.argv[1:] else ROWS)

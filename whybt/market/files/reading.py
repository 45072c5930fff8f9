"""From a file to candles."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from whybt.market.candles import FIELDS, Candles
from whybt.market.files.symbols import symbol_in
from whybt.market.settings import DataSettings


@dataclass(frozen=True)
class Reading:
    candles: Candles
    notes: tuple[str, ...]
    symbol: str | None


def read_candles(
    source: str | os.PathLike[str] | pd.DataFrame,
    settings: DataSettings = DataSettings(),  # noqa: B008
) -> Reading:
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, float_precision="round_trip")
    frame = frame.rename(columns=str.lower)
    time = pd.DatetimeIndex(pd.to_datetime(frame.iloc[:, 0], utc=True)).as_unit("ms").to_numpy("int64")
    values = (np.array(frame[name], dtype=np.float64) for name in FIELDS)
    symbol = None if isinstance(source, pd.DataFrame) else symbol_in(Path(source).name)
    return Reading(Candles(int(np.diff(time).min()), time, *values), (), symbol)

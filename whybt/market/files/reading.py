"""From a file, folder or DataFrame to candles."""

import os
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd

from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.files.rows import Rows, parse_rows
from whybt.market.files.series import Series, in_order, to_candles, without_duplicates, without_impossible
from whybt.market.files.sources import File, find_files
from whybt.market.files.structured import read_frame
from whybt.market.files.symbols import symbol_in
from whybt.market.files.table import MAX_ROWS, Notes, check_size
from whybt.market.quality import suspect_jumps
from whybt.market.settings import DataSettings
from whybt.market.times import iso, timeframe_name


@dataclass(frozen=True)
class Reading:
    """Candles at their source's own timeframe, and what reading them took."""

    candles: Candles
    notes: tuple[str, ...]
    """Sentences to show the user: what was dropped, chosen or moved."""
    symbol: str | None
    """BASE/QUOTE, where the file's name plainly holds a pair."""
    duplicates: int
    """How many rows were dropped as exact repeats."""
    impossible: int
    """How many impossible candles were dropped."""

    def summary(self) -> dict[str, Any]:
        """What `whybt data check --json` prints."""
        candles = self.candles
        return {
            "symbol": self.symbol,
            "rows": len(candles),
            "first": iso(candles.time[0]),
            "last": iso(candles.time[-1]),
            "timeframe": timeframe_name(candles.timeframe),
            "last_close": float(candles.close[-1]),
            "gaps": [
                {
                    "start": iso(gap.start),
                    "end": iso(gap.end),
                    "missing": (gap.end - gap.start) // candles.timeframe,
                }
                for gap in candles.gaps()
            ],
            "duplicates": self.duplicates,
            "impossible": self.impossible,
            "suspect_jumps": [
                {"time": iso(jump.time), "change": jump.change} for jump in suspect_jumps(candles)
            ],
            "notes": list(self.notes),
        }


def read_candles(
    source: str | os.PathLike[str] | pd.DataFrame,
    settings: DataSettings = DataSettings(),  # noqa: B008 - frozen
) -> Reading:
    """Read candles from a file, zip archive, folder, glob or DataFrame.

    Only `date_order` and `drop_impossible` of the settings apply. Input that is damaged or ambiguous
    raises InputError, which names the line, the cause and the remedy.
    """
    notes = Notes()
    symbol = None
    parts: list[Rows] = []
    if isinstance(source, pd.DataFrame):
        parts.append(parse_rows(read_frame("The DataFrame", source), settings.date_order, notes))
    else:
        name = os.fspath(source)
        files = find_files(name)
        symbol = _common_symbol(files) or symbol_in(PurePath(name).name)
        if len(files) > 1:
            notes.say(f"Joined {len(files):,} files.")
        for file in files:
            parts.append(parse_rows(file.table(notes), settings.date_order, notes))
            check_size(name, sum(len(part.time) for part in parts), MAX_ROWS, "rows or more")

    series = Series.join(parts)
    rows = len(series)
    series = in_order(without_impossible(series, settings.drop_impossible), notes)
    possible = len(series)
    series = without_duplicates(series)
    duplicates = possible - len(series)
    candles = to_candles(series, settings.drop_impossible, notes)
    impossible = rows - duplicates - len(candles)
    notes.count(duplicates, "Dropped {n} exact duplicate{s}.")
    notes.count(impossible, "Dropped {n} impossible candle{s}.")
    return Reading(candles, notes.sentences(), symbol, duplicates, impossible)


def _common_symbol(files: list[File]) -> str | None:
    names = {symbol: file.name for file in files if (symbol := symbol_in(PurePath(file.name).name))}
    if len(names) > 1:
        (first, first_name), (second, second_name), *_ = names.items()
        raise InputError(
            f"{first_name} holds {first} and {second_name} holds {second}. "
            "Name one file, or a glob that matches one symbol."
        )
    return next(iter(names), None)

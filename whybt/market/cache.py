"""Downloaded candles on disk. Each page is committed as it comes, so a download resumes where it broke."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import quote

import numpy as np

from whybt.errors import InputError
from whybt.market.candles import FIELDS, Candles
from whybt.market.costs import MarketRules
from whybt.market.times import timeframe_name
from whybt.paths import cache_folder

_TABLES = """
CREATE TABLE IF NOT EXISTS candles (time INTEGER PRIMARY KEY, open REAL, high REAL, low REAL, close REAL, volume REAL);
CREATE TABLE IF NOT EXISTS rules (name TEXT PRIMARY KEY, value TEXT);
"""
_ROW = np.dtype([("time", np.int64), *((name, float) for name in FIELDS)])


class CandleCache:
    """One series from one host, from `start` on without holes of our own making."""

    def __init__(self, host: str, symbol: str, timeframe: int, start: int) -> None:
        name = quote(f"{host}_{symbol}_{timeframe_name(timeframe)}_{start}".replace("/", "-"), safe="")
        self.path, self._timeframe, self._start = cache_folder() / f"{name}.sqlite", timeframe, start

    def next_open(self) -> int:
        """Where a download carries on."""
        with self._open() as database:
            [last] = database.execute("SELECT max(time) FROM candles").fetchone()
        return self._start if last is None else int(last) + self._timeframe

    def add(self, page: Candles) -> None:
        with self._open() as database:
            database.executemany("INSERT OR IGNORE INTO candles VALUES (?, ?, ?, ?, ?, ?)", page.rows())

    def candles(self) -> Candles:
        with self._open() as database:
            rows = np.fromiter(database.execute("SELECT * FROM candles ORDER BY time"), _ROW)
        return Candles(self._timeframe, *(rows[name].copy() for name in ("time", *FIELDS)))

    def keep_rules(self, rules: MarketRules) -> None:
        with self._open() as database:
            database.executemany("REPLACE INTO rules VALUES (?, ?)", rules.as_texts().items())

    def rules(self) -> MarketRules:
        with self._open() as database:
            return MarketRules.from_texts(dict(database.execute("SELECT * FROM rules")))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.executescript(_TABLES)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot use the cache {self.path}: {error}. Delete it, or set WHYBT_CACHE to another folder."
            ) from None

"""Closed candles from an exchange, a page at a time."""

import math
from collections.abc import Iterator

import numpy as np

from whybt.errors import InputError, suggest
from whybt.market.candles import Candles
from whybt.market.exchange import Exchange
from whybt.market.quality import impossibilities
from whybt.market.times import HOUR, timeframe_name

_USUAL_PAGE = 200


def closed_candles(exchange: Exchange, symbol: str, timeframe: int, since: int) -> Iterator[Candles]:
    """Pages of the candles that open at or after `since`. The market must be loaded.

    A candle counts as closed once the exchange shows a later one. No clock can promise as much: the newest
    row may still be unfinished after its time is up.
    """
    name = timeframe_name(timeframe)
    with exchange.request() as api:
        if name not in (api.timeframes or {}):
            offered = suggest(name, api.timeframes) if api.timeframes else "It offers none through ccxt."
            raise InputError(f"{exchange.name} has no {name} candles. {offered}")
        features = ((api.features or {}).get("spot") or {}).get("fetchOHLCV") or {}
        limit = features.get("limit") or _USUAL_PAGE
    waiting: list[list[float]] = []
    while True:
        with exchange.request() as api:
            rows = api.fetch_ohlcv(symbol, name, since, limit)
            closed = _as_candles(timeframe, waiting + rows[:-1]) if rows else None
        if closed is not None and (waiting or len(rows) > 1):
            yield closed
            since, waiting = int(rows[-1][0]), []
            if since + timeframe > exchange.now():
                return
        elif since + limit * timeframe < exchange.now():
            # Some exchanges answer for a fixed window, which is empty before a listing and in an outage.
            since = max([since + limit * timeframe, *(int(row[0]) + 1 for row in rows)])
            waiting = waiting + rows
        else:
            return


def _as_candles(timeframe: int, rows: list[list[float]]) -> Candles:
    """Misdated and impossible rows, which exchanges have published around outages, become gaps."""
    table = np.array([row[:6] for row in rows], dtype=float).reshape(-1, 6)
    faulty = np.any(
        [*impossibilities(*table.T[1:]).values(), table[:, 0] % math.gcd(timeframe, HOUR) != 0], 0
    )
    time, first = np.unique(table[~faulty, 0].astype(np.int64), return_index=True)
    return Candles(timeframe, time, *table[~faulty][first, 1:].T.copy())

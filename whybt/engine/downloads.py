"""History from an exchange, through the cache."""

import time

from whybt.engine.history import DEFAULT_SYMBOL, DEFAULT_TIMEFRAME, History, Progress, no_progress
from whybt.errors import InputError
from whybt.market.cache import CandleCache
from whybt.market.clock import WallClock, now
from whybt.market.download import closed_candles
from whybt.market.exchange import RATE_LIMITED, Exchange, ExchangeError
from whybt.market.joining import joined
from whybt.market.settings import DataSettings
from whybt.market.times import HOUR, MINUTE, SECOND, parse_period, parse_timeframe, readable

_MOST_WAITS, _LONGEST_WAIT = 10, 2 * MINUTE


def series_of(settings: DataSettings) -> tuple[str, int, int]:
    """The symbol, timeframe and first open time of a download.

    The start is a fixed date, so that a backtest and a paper run begun months apart agree.
    """
    timeframe = parse_timeframe(settings.timeframe) if settings.timeframe else DEFAULT_TIMEFRAME
    start = settings.history_start or ("2018-01-01" if timeframe >= HOUR else "2024-01-01")
    return settings.symbol or DEFAULT_SYMBOL, timeframe, parse_period(start).start


def download_history(settings: DataSettings, progress: Progress = no_progress) -> History:
    """Bring the cache up to date, unless it already reaches `settings.end`, and return its candles."""
    symbol, timeframe, start = series_of(settings)
    cache = CandleCache(settings.url or settings.exchange, symbol, timeframe, start)
    end = parse_period(settings.end).end if settings.end else None
    if end is None or cache.next_open() < end:
        exchange = Exchange(settings.exchange, settings.url, WallClock())
        for waits_left in reversed(range(_MOST_WAITS + 1)):
            try:
                _fill(cache, exchange, settings, end, progress)
                break
            except ExchangeError as error:
                wait = exchange.ban.until - now()
                if error.status not in RATE_LIMITED or wait > _LONGEST_WAIT or not waits_left:
                    raise _failed(error, cache.next_open(), start, wait) from None
                time.sleep(max(wait, 0) / SECOND + 0.01)
    if not (candles := cache.candles()):
        raise InputError(f"{settings.exchange} has no closed {symbol} candles from {readable(start)} on.")
    candles, notes = joined(candles, settings)
    return History(
        symbol, candles, settings.url or settings.exchange, start, notes=notes, rules=cache.rules()
    )


def _fill(
    cache: CandleCache, exchange: Exchange, settings: DataSettings, end: int | None, progress: Progress
) -> None:
    symbol, timeframe, start = series_of(settings)
    exchange.synchronise()
    cache.keep_rules(exchange.load_market(symbol)[0])
    for page in closed_candles(exchange, symbol, timeframe, cache.next_open()):
        cache.add(page)
        reached = cache.next_open()
        progress("Downloading", reached - start, (end or exchange.now()) - start)
        if end and reached >= end:
            return


def _failed(error: ExchangeError, reached: int, start: int, wait: int) -> InputError:
    kept = f" Those up to {readable(reached)} are kept, and the next try goes on from there."
    remedy = f"Try again in {wait // MINUTE + 1} minutes" if wait > 0 else "Check the network"
    return InputError(
        f"Cannot download candles: {error}.{kept if reached > start else ''} {remedy}, or backtest a file "
        "with --data FILE, or try whybt demo."
    )

"""History from an exchange, through the cache."""

from whybt.engine.history import DEFAULT_SYMBOL, DEFAULT_TIMEFRAME, History, Progress, no_progress
from whybt.errors import InputError
from whybt.market.cache import CandleCache
from whybt.market.clock import WallClock
from whybt.market.download import closed_candles
from whybt.market.exchange import Exchange, ExchangeError
from whybt.market.settings import DataSettings
from whybt.market.times import HOUR, parse_period, parse_timeframe, readable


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
        try:
            exchange.synchronise()
            cache.keep_rules(exchange.load_market(symbol)[0])
            for page in closed_candles(exchange, symbol, timeframe, cache.next_open()):
                cache.add(page)
                progress("Downloading", cache.next_open() - start, (end or exchange.now()) - start)
                if end and cache.next_open() >= end:
                    break
        except ExchangeError as error:
            reached = cache.next_open()
            kept = f" Those up to {readable(reached)} are kept, and the next try goes on from there." * (
                reached > start
            )
            raise InputError(
                f"Cannot download candles: {error}.{kept} Check the network. Without one, backtest a file "
                "with --data FILE, or try whybt demo."
            ) from None
    if not (candles := cache.candles()):
        raise InputError(f"{settings.exchange} has no closed {symbol} candles from {readable(start)} on.")
    return History(symbol, candles, settings.url or settings.exchange, start, rules=cache.rules())

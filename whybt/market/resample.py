"""Longer candles from finer ones."""

import numpy as np

from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.times import FIRST_MONDAY, WEEK, readable, timeframe_name


def resample(candles: Candles, timeframe: int) -> tuple[Candles, tuple[str, ...]]:
    """Candles of `timeframe` milliseconds, aligned to UTC with weeks from Monday, and notes on them.

    A first or last candle that the data only partly covers is dropped. One that an outage left
    incomplete is kept, as the exchange keeps it, and reported.
    """
    if timeframe == candles.timeframe:
        return candles, ()
    source, target = timeframe_name(candles.timeframe), timeframe_name(timeframe)
    if timeframe % candles.timeframe:
        cause = "finer than" if timeframe < candles.timeframe else "not a multiple of"
        raise InputError(
            f"The timeframe {target} is {cause} the data's {source} candles. "
            f"Use finer data, or --set data.timeframe={source}."
        )
    into_bucket = (candles.time - (0 if timeframe % WEEK else FIRST_MONDAY)) % timeframe
    if (misaligned := np.flatnonzero(into_bucket % candles.timeframe)).size:
        raise InputError(
            f"The {source} candle of {readable(candles.time[misaligned[0]])} UTC is not aligned with UTC's "
            f"{target} candles. Use data cut at UTC boundaries, or --set data.timeframe={source}."
        )

    bucket = candles.time - into_bucket
    whole = np.flatnonzero((bucket >= candles.time[:1]) & (bucket + timeframe <= candles.close_time[-1:]))
    if not whole.size:
        raise InputError(
            f"The {source} candles do not cover one whole {target} candle. "
            f"Use more data, or --set data.timeframe={source}."
        )
    rows = slice(whole[0], whole[-1] + 1)
    fine = candles[rows]
    time, firsts, sizes = np.unique(bucket[rows], return_index=True, return_counts=True)
    coarse = Candles(
        timeframe,
        time,
        fine.open[firsts],
        np.maximum.reduceat(fine.high, firsts),
        np.minimum.reduceat(fine.low, firsts),
        fine.close[firsts + sizes - 1],
        np.add.reduceat(fine.volume, firsts),
    )

    notes = [f"Resampled {len(candles):,} candles of {source} to {len(coarse):,} of {target}."]
    for end, dropped in (("first", rows.start), ("last", len(candles) - rows.stop)):
        if dropped:
            notes.append(f"Dropped the partial {end} {target} candle, which had {dropped:,} of {source}.")
    if (incomplete := time[sizes < timeframe // candles.timeframe]).size:
        notes.append(
            f"Gaps left {incomplete.size:,} of the {target} candles incomplete, "
            f"the first at {readable(int(incomplete[0]))}. They are kept."
        )
    return coarse, tuple(notes)

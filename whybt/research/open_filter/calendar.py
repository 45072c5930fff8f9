"""Which months of a file are explored, which are tested, and which training windows it is long enough for."""

from collections.abc import Mapping
from dataclasses import dataclass

from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.spans import MONTH
from whybt.market.times import Period, month_name, parse_period, readable
from whybt.research.open_filter import claims


@dataclass(frozen=True)
class Calendar:
    """Every one of `windows` can trade every month, so that they are compared on the same months."""

    windows: tuple[int, ...]
    explored: Period
    tested: Period


def calendar_of(
    candles: Candles, earliest: Mapping[int, int], explored: int, tested: int, end: str | None
) -> Calendar:
    """The last `tested` months up to `end`, after at most `explored` others. No price has a say.

    `earliest` is the first time at which each window can trade. Without an `end`, it is the paper's if the
    data has all of the paper's months, or else the last whole month. The paper's window decides how many
    months are explored, and a quarter of `explored` is the least. A window that cannot trade them is dropped.
    """
    covers = f"The data covers {readable(candles.time[0])} to {readable(candles.last_close_time)} UTC."
    first = {window: MONTH.period_of(time - 1).end for window, time in earliest.items()}
    last = MONTH.period_of(candles.last_close_time).start
    if end:
        asked = parse_period(end)
        if asked != MONTH.period_of(asked.start) or asked.end > last:
            raise InputError(
                f"The end, {end}, is not a whole month of the data. {covers} "
                f"Give a month up to {month_name(last - 1)}, or leave --end out."
            )
        last = asked.end
    elif first[claims.WINDOW] <= parse_period(claims.EXPLORED[0]).start:
        last = min(last, parse_period(claims.TESTED[1]).end)
    split, least = MONTH.shift(last, -tested), max(1, explored // 4)
    if first[claims.WINDOW] > MONTH.shift(split, -least):
        raise InputError(
            f"Too little history. {covers} After the indicators' warm-up and {claims.WINDOW + 1} months of training "
            f"and validation, the first month to trade is {month_name(first[claims.WINDOW])}. The study needs "
            f"at least {least} months to explore and {tested} to test, so it cannot end before "
            f"{month_name(MONTH.shift(first[claims.WINDOW], least + tested - 1))}. "
            f"Use {'a later --end, or ' if end else ''}longer data."
        )
    start = max(first[claims.WINDOW], MONTH.shift(split, -explored))
    if empty := [each for each in MONTH.cover(Period(start, last)) if not candles[candles.settled_in(each)]]:
        raise InputError(
            f"The study needs candles in each month from {month_name(start)} to {month_name(last - 1)}, and the "
            f"data has a gap in {month_name(empty[0].start)}. Use data without it, give an --end before it, or "
            "set data.history_start after it."
        )
    windows = tuple(window for window in first if first[window] <= start)
    return Calendar(windows, Period(start, split), Period(split, last))

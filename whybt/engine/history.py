"""The candles that a run is given, and the part of them that it trades."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from whybt.errors import InputError
from whybt.market import demo
from whybt.market.candles import Candles
from whybt.market.costs import MarketRules
from whybt.market.resample import resample
from whybt.market.settings import UNNAMED, DataSettings
from whybt.market.times import HOUR, Period, parse_period, parse_timeframe, readable, to_datetime

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SYMBOL = "BTC/USDT"
DEFAULT_TIMEFRAME = 4 * HOUR

# Takes a stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class History:
    """`source` says where the candles came from, and `notes` what was done to them.

    `start` is the history_start that gives these candles, and `rules` are the exchange's, if it is known.
    """

    symbol: str
    candles: Candles
    source: str
    start: int
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    rules: MarketRules | None = None


def load_history(settings: DataSettings, frame: pd.DataFrame | None = None) -> History:
    """The candles of `frame`, or else of the configured file, at the run's timeframe."""
    from whybt.market.files import read_candles
    from whybt.market.joining import joined

    if frame is not None:
        reading, source = read_candles(frame, settings), "a DataFrame"
    else:
        reading, source = read_candles(settings.file or "", settings), Path(settings.file or "").name
    timeframe = max(DEFAULT_TIMEFRAME, reading.candles.timeframe)
    if settings.timeframe:
        timeframe = parse_timeframe(settings.timeframe)
    candles, notes = resample(reading.candles, timeframe)
    synthetic = frame is not None and bool(frame.attrs.get("synthetic"))
    symbol = settings.symbol or reading.symbol or (demo.SYMBOL if synthetic else None)
    if not symbol:
        notes += (f"The data does not name its symbol, so it is called {UNNAMED}. Set data.symbol.",)
    if reading.symbol not in (symbol, None):
        notes += (f"The file's name says {reading.symbol}, and data.symbol says {symbol}.",)
    if settings.history_start:
        candles = _starting_at(candles, parse_period(settings.history_start))
    candles, of_tables = joined(candles, settings)
    return History(
        symbol or UNNAMED,
        candles,
        source,
        int(candles.time[0]),
        synthetic,
        reading.notes + notes + of_tables,
    )


def demo_history(seed: int) -> History:
    note = (
        f"An edge from Open is planted from {readable(demo.PLANTED.start)} on. Before, it is a random walk."
    )
    candles = demo.synthetic_market(seed)
    return History(demo.SYMBOL, candles, f"seed {seed}", demo.HISTORY.start, synthetic=True, notes=(note,))


def trading_period(
    candles: Candles, settings: DataSettings, earliest: int, trained_until: int | None = None
) -> Period:
    """The decision times to replay. `earliest` is the first at which a model can decide."""
    first, last = int(candles.time[0]), candles.last_close_time
    covers = f"The data covers {readable(first)} to {readable(last)} UTC."
    start = parse_period(settings.start) if settings.start else None
    end = parse_period(settings.end) if settings.end else None
    if start and end and start.start >= end.end:
        raise InputError(f"The start, {settings.start}, is after the end, {settings.end}.")
    for name, asked in (("start", start), ("end", end)):
        if asked and (asked.start >= last or asked.end <= first):
            raise InputError(
                f"The {name}, {getattr(settings, name)}, is outside the data. {covers} "
                f"Choose a date inside it, or leave --{name} out."
            )
    period = Period(start.start if start else earliest, min(end.end, last) if end else last)
    if trained_until and (period.start < trained_until or period.end <= trained_until):
        raise InputError(
            f"The model was trained on data up to {readable(trained_until)}, so trading before then would look "
            f"ahead. {covers}"
        )
    # The first close comes a candle after the first open, so a start at that open is not too early.
    if period.start < earliest - candles.timeframe or earliest >= period.end:
        remedy = f"Start on or after {to_datetime(earliest):%Y-%m-%d}, or use" if earliest < last else "Use"
        raise InputError(
            f"Too little history. {covers} After the indicators' warm-up and the training and validation "
            f"spans, the first model can trade at {readable(earliest)}. "
            f"{remedy} data that begins earlier, or shorten walk_forward.train."
        )
    period = Period(max(period.start, earliest), period.end)
    if not len(candles[candles.settled_in(period)]):
        raise InputError(
            f"There is no candle to trade from {readable(period.start)} to {readable(period.end)}. "
            "Choose a longer range, or data without this gap."
        )
    return period


def _starting_at(candles: Candles, start: Period) -> Candles:
    later = candles[int(candles.time.searchsorted(start.start)) :]
    if not len(later) or candles.time[0] >= start.end:
        raise InputError(
            f"data.history_start, {readable(start.start)}, is outside the data, which covers "
            f"{readable(candles.time[0])} to {readable(candles.last_close_time)} UTC. "
            "Indicators would start elsewhere and differ. Choose a date inside it, or unset it."
        )
    return later

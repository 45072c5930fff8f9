"""The [data] section: which candles to use."""

import re
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from whybt.errors import InputError
from whybt.market.times import parse_period, parse_timeframe, timeframe_name
from whybt.settings import Settings


def _date_text(value: object) -> object:
    if isinstance(value, str | date):
        parse_period(value)
    return value.isoformat() if isinstance(value, date) else value


def _pair(symbol: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,29}/\w[\w.-]{0,29}", symbol):
        raise InputError(f"{symbol!r} is not a symbol. Write it as BASE/QUOTE, like 'BTC/USDT'.")
    return symbol.upper()


When = Annotated[str, BeforeValidator(_date_text)]
Timeframe = Annotated[str, AfterValidator(lambda text: timeframe_name(parse_timeframe(text)))]
Symbol = Annotated[str, AfterValidator(_pair)]


class DataSettings(Settings):
    """Which candles to use."""

    file: str | None = None
    """A file of candles, relative to this config. --data replaces it."""

    symbol: Symbol | None = None
    """BASE/QUOTE. Unset: the pair in the file's name, or else BTC/USDT."""

    timeframe: Timeframe | None = None
    """Finer candles are resampled to this. Unset: 4h, or the file's own timeframe if that is longer."""

    history_start: When | None = None
    """The candle that indicators start from; OBV and long EMAs depend on it. Unset: the file's first."""

    start: When | None = None
    """First month or day to trade. Unset: the first with enough history. --start replaces it."""

    end: When | None = None
    """Last month or day to trade, included. Unset: the end of the data. --end replaces it."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024. Needed only where the file itself cannot settle it."""

    drop_impossible: bool = False
    """Drop impossible candles, such as a high below the low, and count them. Otherwise they are refused."""

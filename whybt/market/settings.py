"""The [data] section: which candles to use."""

import re
from datetime import date, datetime, time
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from whybt.errors import InputError
from whybt.market.outside import ONCHAIN
from whybt.market.spans import SpanText, span_check
from whybt.market.times import Period, parse_period, parse_timeframe, timeframe_name
from whybt.settings import FilePath, Names, Settings

# What data that names no pair is called, since a guess would put another coin's name on its trades.
UNNAMED = "ASSET/CASH"
PAIR = re.compile(r"\w[\w.-]{0,29}/\w[\w.-]{0,29}")


def _date_text(value: object) -> object:
    if isinstance(value, str | date):
        parse_period(value)
    if isinstance(value, datetime) and value.time() == time.min and not value.utcoffset():
        # pandas has no other way to name a day.
        value = value.date()
    return value.isoformat() if isinstance(value, date) else value


def _pair(symbol: str) -> str:
    if not PAIR.fullmatch(symbol):
        raise InputError(f"{symbol!r} is not a symbol. Write it as BASE/QUOTE, like 'BTC/USDT'.")
    return symbol.upper()


def host_url(url: str) -> str:
    """Scheme, host and port. A URL is stored with the run, so it may hold no password."""
    match = re.fullmatch(
        r"(https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?)(?:/api(?:/v3)?)?/?", url.lower()
    )
    if not match:
        raise InputError("give only a scheme, a host and a port, like 'http://127.0.0.1:8080'.")
    return match[1]


def _table_name(name: str) -> str:
    if name == ONCHAIN or not re.fullmatch(r"\w{1,40}", name):
        raise InputError(
            f"Name a table with letters, digits and _. A Coin Metrics file goes in data.{ONCHAIN}."
        )
    return name


Lag = Annotated[str, span_check(zero=True)]
When = Annotated[str, BeforeValidator(_date_text)]
Timeframe = Annotated[str, AfterValidator(lambda text: timeframe_name(parse_timeframe(text)))]
Symbol = Annotated[str, AfterValidator(_pair)]


class TableSettings(Settings):
    """A table of numbers with a column of times."""

    file: FilePath
    """Relative to this config."""

    lag: Lag | None = None
    """How long after its time a row is published. With publication times, how long after that."""

    published: str | None = None
    """The column of publication times, or "" for none. Unset: one with a name such as published or release_date."""

    stale_after: SpanText | None = None
    """How long a row stays fresh. Unset: one and a half of the table's longer gaps."""

    columns: Names = ()
    """The columns to read. []: all that hold numbers."""


class DataSettings(Settings):
    """Which candles to use."""

    file: FilePath | None = None
    """A file of candles, relative to this config. --data replaces it. Unset: candles are downloaded."""

    exchange: str = "binance"
    """The ccxt exchange to download from."""

    url: Annotated[str, AfterValidator(host_url)] | None = None
    """A mirror of Binance's public data API, to use in its place."""

    symbol: Symbol | None = None
    """BASE/QUOTE. Unset: the pair in the file's name, or else ASSET/CASH. For downloads, BTC/USDT."""

    timeframe: Timeframe | None = None
    """Finer candles are resampled to this. Unset: 4h, or the file's own timeframe if that is longer."""

    history_start: When | None = None
    """The candle that indicators start from; OBV and long EMAs depend on it. Unset: the file's first. For
    downloads, 2018-01-01, or 2024-01-01 for timeframes under an hour."""

    start: When | None = None
    """First month or day to trade. Unset: the first with enough history. --start replaces it."""

    end: When | None = None
    """Last month or day to trade, included. Unset: the end of the data. --end replaces it."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024. Needed only where the file itself cannot settle it."""

    drop_impossible: bool = False
    """Drop impossible candles, such as a high below the low, and count them. Otherwise they are refused."""

    onchain: FilePath | None = None
    """A Coin Metrics file of this coin's daily metrics. They are features such as onchain.TxCnt."""

    onchain_lag: Lag = "1 day"
    """How long after a day ends its metrics count as published."""

    tables: dict[Annotated[str, AfterValidator(_table_name)], TableSettings] = Field(default_factory=dict)
    """Other tables by name, like {mood = {file = "mood.csv", lag = "1 day"}}. A feature is then mood.COLUMN."""

    @property
    def outside(self) -> dict[str, TableSettings]:
        if self.onchain is None:
            return self.tables
        return {
            ONCHAIN: TableSettings(file=self.onchain, lag=self.onchain_lag, stale_after="1 day"),
            **self.tables,
        }

    def wanted(self, otherwise: Period) -> Period:
        """From `start` to `end`, both included. An unset one is as in `otherwise`."""
        return Period(
            parse_period(self.start).start if self.start else otherwise.start,
            parse_period(self.end).end if self.end else otherwise.end,
        )

    @model_validator(mode="after")
    def _mirror_is_binances(self) -> Self:
        if self.url and self.exchange != "binance":
            raise InputError("data.url is for Binance only. Unset it, or data.exchange.")
        return self

"""The hosts that a paper run talks to, and the check that they are fit for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from whybt.brokers.venues import BinanceVenue, SimulatedVenue, Venue
from whybt.brokers.wallet import Wallet
from whybt.engine.config import Config
from whybt.engine.downloads import series_of
from whybt.errors import InputError
from whybt.market.clock import Clock
from whybt.market.costs import plain
from whybt.market.exchange import BINANCE, Exchange, ExchangeError, Keys
from whybt.market.times import MINUTE, SECOND


@dataclass(frozen=True)
class Links:
    """`data` gives the candles. Orders go to `trading`, or are simulated if there is none."""

    clock: Clock
    data: Exchange
    trading: Exchange | None

    @classmethod
    def configured(cls, config: Config, clock: Clock) -> "Links":
        if config.data.exchange != BINANCE:
            raise InputError(
                f"Paper trading is on Binance only, and data.exchange is {config.data.exchange}."
            )
        paper = config.paper
        venue = None if paper.venue == "simulated" else (paper.url(), paper.keys())
        return cls.to(config.data.url, venue, clock, paper.timeout)

    @classmethod
    def to(
        cls, data_url: str | None, venue: tuple[str, Keys] | None, clock: Clock, timeout: float
    ) -> "Links":
        trading = Exchange(BINANCE, venue[0], clock, keys=venue[1], timeout=timeout) if venue else None
        return cls(clock, Exchange(BINANCE, data_url, clock, timeout=timeout), trading)

    def venue(self, wallet: Wallet) -> Venue:
        return BinanceVenue(self.trading, wallet) if self.trading else SimulatedVenue(self.data, wallet)


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def preflight(config: Config, links: Links) -> list[Check]:
    """Check what a new run needs. No order is sent."""
    symbol, _, _ = series_of(config.data)
    wallet = Wallet(symbol, config.account)
    venue, quote = links.venue(wallet), symbol.split("/")[1]

    def data() -> tuple[bool, str]:
        links.data.load_market(symbol)
        return True, f"{links.data.url} has {symbol}"

    def clock() -> tuple[bool, str]:
        venue.exchange.synchronise()
        ahead = -venue.exchange.offset
        fine = abs(ahead) < 10 * MINUTE
        return (
            fine,
            f"{ahead / SECOND:+.1f} s from the venue's; {'the run allows for it' if fine else 'set it'}",
        )

    def market() -> tuple[bool, str]:
        found, trading = venue.exchange.load_market(symbol)
        rules = config.account.rules(found)
        state = "is trading" if trading else "is not trading"
        detail = f"{symbol} {state}, with lot step {plain(rules.lot_step)} and minimum {plain(rules.min_order)} {quote}"
        return trading and wallet.cash >= rules.min_order, detail

    def keys() -> tuple[bool, str]:
        venue.balances()
        return True, f"accepted by {venue.exchange.url}" if links.trading else "none needed"

    def balance() -> tuple[bool, str]:
        free = venue.balances()[0]
        return free >= wallet.cash, f"{plain(free)} {quote} is free, and account.cash is {plain(wallet.cash)}"

    return [_run(check) for check in (data, clock, market, keys, balance)]


def _run(check: Callable[[], tuple[bool, str]]) -> Check:
    try:
        return Check(check.__name__, *check())
    except (ExchangeError, InputError) as error:
        return Check(check.__name__, False, str(error).removesuffix("."))

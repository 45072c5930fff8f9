"""The hosts that a paper run talks to, and the check that they are fit for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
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
    def configured(cls, config: Config, clock: Clock) -> Links:
        if config.data.exchange != BINANCE:
            raise InputError(
                f"Paper trading is on Binance only, and data.exchange is {config.data.exchange}."
            )
        paper = config.paper
        venue = None if paper.venue == "simulated" else (paper.url(), paper.keys())
        return cls.to(config.data.url, venue, clock, paper.timeout)

    @classmethod
    def to(cls, data_url: str | None, venue: tuple[str, Keys] | None, clock: Clock, timeout: float) -> Links:
        trading = Exchange(BINANCE, venue[0], clock, keys=venue[1], timeout=timeout) if venue else None
        return cls(clock, Exchange(BINANCE, data_url, clock, timeout=timeout), trading)

    def venue(self, wallet: Wallet) -> Venue:
        return BinanceVenue(self.trading, wallet) if self.trading else SimulatedVenue(self.data, wallet)


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def preflight(configs: Sequence[Config], links: Links) -> list[Check]:
    """Check what a new run needs, given a config for each of its symbols. No order is sent."""
    wallets = [Wallet(series_of(config.data)[0], config.account) for config in configs]
    venue, quote = links.venue(wallets[0]), wallets[0].symbol.split("/")[1]

    def data(wallet: Wallet) -> tuple[bool, str]:
        links.data.load_market(wallet.symbol)
        return True, f"{links.data.url} has {wallet.symbol}"

    def clock() -> tuple[bool, str]:
        venue.exchange.synchronise()
        ahead = -venue.exchange.offset
        fine = abs(ahead) < 10 * MINUTE
        return (
            fine,
            f"{ahead / SECOND:+.1f} s from the venue's; {'the run allows for it' if fine else 'set it'}",
        )

    def market(wallet: Wallet) -> tuple[bool, str]:
        found, trading = venue.exchange.load_market(wallet.symbol)
        rules, state = wallet.account.rules(found), "is trading" if trading else "is not trading"
        limits = f"lot step {plain(rules.lot_step)} and minimum {plain(rules.min_order)} {quote}"
        return trading and wallet.cash >= rules.min_order, f"{wallet.symbol} {state}, with {limits}"

    def keys() -> tuple[bool, str]:
        venue.balances()
        return True, f"accepted by {venue.exchange.url}" if links.trading else "none needed"

    def balance() -> tuple[bool, str]:
        needed = sum((wallet.cash for wallet in wallets), Decimal(0))
        free = venue.balances()[0] if links.trading else needed
        return free >= needed, f"{plain(free)} {quote} is free, and account.cash is {plain(needed)}"

    datas, markets = ([_run(check, wallet) for wallet in wallets] for check in (data, market))
    return [*datas, _run(clock), *markets, _run(keys), _run(balance)]


def _run(check: Callable[..., tuple[bool, str]], *about: Wallet) -> Check:
    try:
        return Check(check.__name__, *check(*about))
    except (ExchangeError, InputError) as error:
        return Check(check.__name__, False, str(error).removesuffix("."))

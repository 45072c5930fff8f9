"""Starts or resumes a paper run, live or as a rehearsal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer
from whybt.engine.config import Config, load_config, with_series
from whybt.engine.downloads import download_history, series_of
from whybt.engine.history import History, Progress, load_history, no_progress, trading_period
from whybt.engine.paper.links import Links
from whybt.engine.paper.opening import open_run
from whybt.engine.paper.status import state_of
from whybt.engine.paper.trader import Trader, Trouble
from whybt.engine.replay import walk_forward
from whybt.explainers.moment import Explainer
from whybt.ledger.location import Store
from whybt.ledger.mailbox import post_command
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Candle, Event, Mode, Record
from whybt.ledger.writer import live_ledger
from whybt.market.candles import GrowingCandles
from whybt.market.clock import FastClock, WallClock
from whybt.market.download import closed_candles
from whybt.market.times import SECOND


@dataclass(frozen=True)
class Watcher:
    """How a caller follows a run and ends it."""

    report: Callable[[Record | Trouble], None] = lambda _: None
    should_stop: Callable[[], bool] = lambda: False
    progress: Progress = no_progress
    explainers: Mapping[str, Explainer] | None = None


def live_config(config: Config) -> Config:
    """The config with its series named, as a backtest of it would take them, and with no date range."""
    if config.data.file:
        history = load_history(config.data)
        series = history.symbol, history.candles.timeframe, history.start
    else:
        series = series_of(config.data)
    return load_config(with_series(config, *series), {"data.start": None, "data.end": None})


def trade_live(config: Config, store: Store, watcher: Watcher) -> None:
    with WallClock() as clock:
        links = Links.configured(config, clock)
        run(config, store, "paper", links, lambda: download_history(config.data, watcher.progress), watcher)


def rehearse(config: Config, history: History, store: Store, watcher: Watcher) -> None:
    """The live path at full speed, against an exchange on loopback that serves `history`."""
    candles = history.candles
    config = with_series(config, history.symbol, candles.timeframe, history.start)
    trading = trading_period(candles, config.data, walk_forward(config, candles).earliest_start())
    clock = FastClock(int(candles.time[candles.decided_in(trading).start + 1]) + SECOND // 4)
    book = store.beside("exchange.jsonl")
    market = Market(candles, history.symbol, config.account, clock.now, book)

    def report(news: Record | Trouble) -> None:
        if isinstance(news, Candle):
            watcher.progress("Rehearsing", news.time - trading.start, trading.end - trading.start)
        watcher.report(news)
        if isinstance(news, Event):
            _settle_from_the_book(store, market)

    def resume(last_close: int | None) -> None:
        if last_close is None:
            book.unlink(missing_ok=True)
            market.reset()
        else:
            clock.wait_until(max([last_close, *(order["transactTime"] for order in market.orders)]))

    with RehearsalServer(market) as server:
        links = Links.to(server.url, (server.url, server.keys), clock, config.paper.timeout)
        served = lambda: served_history(links, history)  # noqa: E731
        run(config, store, "rehearsal", links, served, replace(watcher, report=report), trading.end, resume)


def _settle_from_the_book(store: Store, market: Market) -> None:
    """A kill can leave an order stored and not sent. A rehearsal, being its own exchange, knows that."""
    wallet = state_of(Ledger(store)).wallet
    order, placed = wallet.open_order, {each["clientOrderId"] for each in market.orders}
    if order and wallet.unresolved and order.client_id not in placed:
        post_command(store, "settle", order=str(order.id))


def served_history(links: Links, like: History) -> History:
    """The closed candles of a rehearsal exchange, which never go into the cache."""
    series, (rules, _) = GrowingCandles(like.candles[:0]), links.data.load_market(like.symbol)
    for page in closed_candles(links.data, like.symbol, like.candles.timeframe, like.start):
        series.extend(page)
    return replace(like, candles=series.candles, rules=rules)


def run(
    config: Config,
    store: Store,
    mode: Mode,
    links: Links,
    history: Callable[[], History],
    watcher: Watcher,
    until: int | None = None,
    resume: Callable[[int | None], None] = lambda last_close: None,
) -> None:
    """`resume` is told the last close that the run has seen, or None if the run is new."""
    with live_ledger(store) as writer:
        new = writer.is_empty()
        ledger = open_run(writer, store, mode, config, links, history, until)
        resume(None if new else ledger.trading().end)
        Trader(config, ledger, writer, links, watcher.report, watcher.explainers).run(watcher.should_stop)

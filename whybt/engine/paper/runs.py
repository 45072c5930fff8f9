"""Starts or resumes a paper run, live or as a rehearsal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer
from whybt.engine.config import Config, load_config, with_series
from whybt.engine.downloads import download_history, series_of
from whybt.engine.history import History, Progress, load_history, no_progress
from whybt.engine.paper.links import Links
from whybt.engine.paper.opening import open_run
from whybt.engine.paper.state import RunState
from whybt.engine.paper.trader import Trader, Trouble
from whybt.engine.plan import Plan
from whybt.engine.replay import prepared
from whybt.errors import InputError
from whybt.ledger.location import Store
from whybt.ledger.mailbox import post_command
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Candle, Event, Mode, Record
from whybt.ledger.writer import live_ledger
from whybt.market.candles import GrowingCandles
from whybt.market.clock import FastClock, WallClock
from whybt.market.download import closed_candles
from whybt.market.settings import UNNAMED
from whybt.market.times import SECOND


@dataclass(frozen=True)
class Watcher:
    """How a caller follows a run and ends it."""

    report: Callable[[Record | Trouble], None] = lambda _: None
    should_stop: Callable[[], bool] = lambda: False
    progress: Progress = no_progress


def live_config(config: Config) -> Config:
    """The config with its series named, as a backtest of it would take them, and with no date range."""
    if config.data.file:
        history = load_history(config.data)
        if history.symbol == UNNAMED:
            raise InputError(
                f"The name of {history.source} does not say which pair to trade. Set data.symbol."
            )
        series = history.symbol, history.candles.timeframe, history.start
    else:
        series = series_of(config.data)
    return load_config(with_series(config, *series), {"data.start": None, "data.end": None})


def trade_live(plans: Sequence[Plan], store: Store, watcher: Watcher) -> None:
    with WallClock() as clock:
        links = Links.configured(plans[0].config, clock)
        run(plans, store, "paper", links, lambda each: download_history(each.data, watcher.progress), watcher)


def rehearse(parts: Sequence[tuple[Plan, History]], store: Store, watcher: Watcher) -> None:
    """The live path at full speed, against an exchange on loopback that serves the histories."""
    (_, trading), histories = prepared(parts), {history.symbol: history for _, history in parts}
    plans = [
        replace(
            plan, config=with_series(plan.config, history.symbol, history.candles.timeframe, history.start)
        )
        for plan, history in parts
    ]
    first_opens = (
        each.candles.time[each.candles.decided_in(trading).start + 1] for each in histories.values()
    )
    clock = FastClock(int(min(first_opens)) + SECOND // 4)
    markets = [
        Market(
            history.candles,
            history.symbol,
            plan.config.account,
            clock.now,
            store.beside(_book(history.symbol)),
        )
        for plan, history in parts
    ]

    def report(news: Record | Trouble) -> None:
        if isinstance(news, Candle):
            watcher.progress("Rehearsing", news.time - trading.start, trading.end - trading.start)
        watcher.report(news)
        if isinstance(news, Event):
            _settle_from_the_books(store, markets)

    def resume(last_close: int | None) -> None:
        if last_close is not None:
            _check_same_candles(Ledger(store), histories, trading.end)
        for symbol, market in zip(histories, markets, strict=True):
            if last_close is None:
                store.beside(_book(symbol)).unlink(missing_ok=True)
                market.reset()
            else:
                clock.wait_until(max([last_close, *(order["transactTime"] for order in market.orders)]))

    with RehearsalServer(*markets) as server:
        links = Links.to(server.url, (server.url, server.keys), clock, plans[0].config.paper.timeout)
        served = lambda config: served_history(links, histories[config.data.symbol])  # noqa: E731
        run(plans, store, "rehearsal", links, served, replace(watcher, report=report), trading.end, resume)


def _check_same_candles(ledger: Ledger, histories: Mapping[str, History], until: int) -> None:
    """Otherwise a finished rehearsal's results would be shown as those of the new candles."""
    for view in ledger.by_symbol():
        stored, given = view.candles(), histories[view.market.symbol]
        same = all(
            map(
                np.array_equal,
                stored.columns.values(),
                given.candles[: len(stored)].columns.values(),
                strict=True,
            )
        )
        if not same or view.market.trades_until != until:
            raise InputError(
                f"The rehearsal at {ledger.store} began on other candles than those of {given.source}. "
                "Start a new one with another --out."
            )


def _book(symbol: str) -> str:
    return f"exchange-{symbol.replace('/', '-')}.jsonl"


def _settle_from_the_books(store: Store, markets: Sequence[Market]) -> None:
    """A kill can leave an order stored and not sent. A rehearsal, being its own exchange, knows that."""
    placed = {order["clientOrderId"] for market in markets for order in market.orders}
    for wallet in RunState(Ledger(store)).wallets:
        if (order := wallet.open_order) and wallet.unresolved and order.client_id not in placed:
            post_command(store, "settle", order=str(order.id))


def served_history(links: Links, like: History) -> History:
    """The closed candles of a rehearsal exchange, which never go into the cache."""
    series = GrowingCandles(replace(like.candles[:0], outside=None))
    (rules, _) = links.data.load_market(like.symbol)
    for page in closed_candles(links.data, like.symbol, like.candles.timeframe, like.start):
        series.extend(page)
    outside = (
        like.candles.outside and like.candles.outside[like.candles.time.searchsorted(series.candles.time)]
    )
    return replace(like, candles=replace(series.candles, outside=outside), rules=rules)


def run(
    plans: Sequence[Plan],
    store: Store,
    mode: Mode,
    links: Links,
    history: Callable[[Config], History],
    watcher: Watcher,
    until: int | None = None,
    resume: Callable[[int | None], None] = lambda last_close: None,
) -> None:
    """`resume` is told the last close that the run has seen, or None if the run is new."""
    with live_ledger(store) as writer:
        new = writer.is_empty()
        ledger = open_run(writer, store, mode, plans, links, history, until)
        resume(None if new else max(each.trading().end for each in ledger.by_symbol()))
        Trader(plans, ledger, writer, links, watcher.report).run(watcher.should_stop)

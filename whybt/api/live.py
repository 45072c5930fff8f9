"""Paper trading from Python."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from whybt.api.backtests import date_range, plan_each
from whybt.api.folders import short_label
from whybt.api.runs import Run
from whybt.engine.config import ConfigSource, Overrides, load_config
from whybt.engine.history import load_history
from whybt.engine.paper import links
from whybt.engine.paper.runs import Watcher, live_config, trade_live
from whybt.engine.paper.runs import rehearse as run_rehearsal
from whybt.engine.paper.trader import Trouble
from whybt.engine.symbols import Data, split
from whybt.errors import InputError
from whybt.explainers.moment import Explainer
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.records import Event, Record
from whybt.market.clock import WallClock
from whybt.reports.news import news
from whybt.reports.progress import progress_bars
from whybt.signals.provider import Provider


def paper(
    config: ConfigSource = None,
    *,
    venue: str | None = None,
    out: RunLocation | None = None,
    rehearse: Data = None,
    start: str | date | None = None,
    end: str | date | None = None,
    overrides: Overrides = (),
    provider: Provider | None = None,
    explainers: Mapping[str, Explainer] | None = None,
    stop: threading.Event | None = None,
    progress: bool = True,
) -> Run:
    """Trade a strategy live, with no real money, until it is stopped. The same call resumes a run.

    Parameters
    ----------
    venue
        "simulated", "testnet" or "demo". It replaces the config's `paper.venue`.
    out
        The run's folder or database URL. Without one, `runs/BASE-VENUE`.
    rehearse
        Candles for an exchange on loopback. The live path then runs on them at full speed, from `start`
        to `end`.
    stop
        Set it to stop the run. In the main thread, SIGINT and SIGTERM stop it too.

    The other options are those of `backtest`.
    """
    if rehearse is None and (start or end):
        raise InputError(
            "--start and --end are for a rehearsal. A live run trades from now until it is stopped."
        )
    settings = load_config(config, overrides, _venue(venue), date_range(start, end))
    planned = plan_each(settings, rehearse, provider, explainers)
    if rehearse is None:
        plans, parts = [replace(plan, config=live_config(plan.config)) for plan, _ in planned], None
        name = f"{short_label([plan.config.data.symbol or '' for plan in plans])}-{settings.paper.venue}"
    else:
        parts = [(plan, load_history(plan.config.data, frame)) for plan, frame in planned]
        name = f"{short_label([history.symbol for _, history in parts])}-rehearsal"
    out = Path("runs", name) if out is None else out
    store, started = Store.at(out), threading.Event()

    with (
        news(store, live=not parts) as tell,
        progress_bars(enabled=progress) as bars,
        _signals(started) as caught,
    ):

        def report(item: Record | Trouble) -> None:
            if isinstance(item, Event):
                started.set()
            tell(item)

        watcher = Watcher(report, lambda: caught() or bool(stop and stop.is_set()), bars)
        try:
            if parts:
                run_rehearsal(parts, store, watcher)
            else:
                trade_live(plans, store, watcher)
        except Exception as error:
            if started.is_set():
                tell.alert(
                    f"The run failed, and any position stays open. {type(error).__name__}: {error}", "ERROR"
                )
            raise
    return Run(out, trust_code=True, provider=provider)


def preflight(
    config: ConfigSource = None, *, venue: str | None = None, overrides: Overrides = ()
) -> list[dict[str, Any]]:
    """Check the data, the clock, the market, the keys and the balance. No order is sent."""
    configs = [live_config(each) for each, _ in split(load_config(config, overrides, _venue(venue)))]
    try:
        hosts = links.Links.configured(configs[0], WallClock())
    except InputError as error:
        return [links.Check("keys", False, str(error))._asdict()]
    return [check._asdict() for check in links.preflight(configs, hosts)]


def _venue(venue: str | None) -> dict[str, str]:
    return {"paper.venue": venue} if venue else {}


@contextmanager
def _signals(started: threading.Event) -> Iterator[Callable[[], bool]]:
    """Once the run has started, SIGINT and SIGTERM only ask it to stop, so that no order is cut off."""
    caught: list[int] = []

    def catch(number: int, _: object) -> None:
        if not started.is_set():
            raise KeyboardInterrupt
        caught.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {each: signal.signal(each, catch) for each in (signal.SIGINT, signal.SIGTERM) if in_main_thread}
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

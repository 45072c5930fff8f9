"""A paper run's log file and notifications."""

import os
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from loguru import logger

from whybt.engine.paper.trader import Trouble
from whybt.errors import InputError
from whybt.ledger.entries import trade_entries
from whybt.ledger.location import Store
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Event, Fill, Order, Record, Restatement, StoredModel, Unfilled
from whybt.market.costs import plain
from whybt.market.times import readable
from whybt.plugins import require
from whybt.reports.story import one_line

NOTIFY_VARIABLE = "WHYBT_NOTIFY"
LOG_FORMAT = "{time:YYYY-MM-DD HH:mm:ss!UTC} {level: <7} {message}"

_EVENTS = {
    "started": "The run started.",
    "stopped": "The run stopped. Any position stays open, and the same command resumes it.",
    "finished": "The run finished.",
    "halt": "Halted by the operator: no buys until whybt resume.",
    "flatten": "The operator asked to flatten: the run sells, and stays out until whybt resume.",
    "resume": "Resumed by the operator.",
    "settle": "The operator settled the unresolved order.",
}
_LIMITS = {"max_drawdown": "It stays out until whybt resume.", "daily_loss": "It stays out for the day."}


class News:
    """Every item is logged. Trades, and whatever needs a person, are also sent."""

    def __init__(
        self, store: Store, log: Any, routine: str, apprise: Any, sender: ThreadPoolExecutor
    ) -> None:
        self._store, self._log, self._apprise, self._sender = store, log, apprise, sender
        self._routine, self._note = routine, partial(log.log, routine)
        self._last_reasons: dict[str, str] = {}
        self._alerted: dict[str, bool] = {}

    def __call__(self, item: Record | Trouble) -> None:
        # A failure to tell must not stop the trading.
        try:
            self._tell(item)
        except Exception as error:
            self._log.error(f"Could not report on the run: {error!r}")

    def alert(self, text: str, level: str = "WARNING") -> None:
        self._log.log(level, text)
        if self._apprise:
            self._sender.submit(self._send, text)

    def _tell(self, item: Record | Trouble) -> None:
        match item:
            case Decision():
                self._note(
                    f"{item.symbol} {readable(item.decided_at)}: {item.action} ({item.reason}), score {item.score:+.4f}"
                )
                if item.reason in _LIMITS and item.reason != self._last_reasons.get(item.symbol):
                    self.alert(
                        f"The {item.reason} guard of {item.symbol} tripped at {item.value:,.2f}. {_LIMITS[item.reason]}"
                    )
                self._last_reasons[item.symbol] = item.reason
            case StoredModel():
                self._note(
                    f"Fitted model {item.hash[:12]}, which decides until {readable(item.decides_until)}."
                )
            case Order():
                self._note(f"Order {item.id}: {item.side}, client id {item.client_id}.")
            case Fill():
                self.alert(one_line(trade_entries(self._ledger, id=item.id)[0]), self._routine)
            case Unfilled(cause="deferred"):
                self._note(f"Order {item.order_id} was refused for now: {item.detail}.")
            case Unfilled():
                self.alert(f"Order {item.order_id} did not fill: {item.cause}. {item.detail or ''}".strip())
            case Restatement():
                cause = "was reset" if item.cause == "reset" else "holds less than the run's balances"
                balances = f"cash {plain(item.cash_after)} and position {plain(item.position_after)}"
                self.alert(f"The venue {cause}. The run carries on with {balances}.")
            case Event(kind="unresolved"):
                settle = f"whybt settle {shlex.quote(str(self._store))}"
                self.alert(
                    f"The order with client id {item.detail} is unresolved, so {item.symbol} is halted. "
                    f"The run keeps looking for it. If you know its outcome, give it with {settle}.",
                    "ERROR",
                )
            case Event(kind="late_fit"):
                self.alert(f"{item.symbol}: {item.detail}. The previous one decides until it is fitted.")
            case Event(kind="outside"):
                self.alert(f"{item.symbol}: {item.detail or 'The outside tables are in order again.'}")
            case Event():
                self.alert(_EVENTS.get(item.kind) or f"A command was ignored. {item.detail}", self._routine)
            case Trouble():
                text = f"Waiting: {item.message}." if item.message else "No longer waiting."
                (self.alert if item.lasting != self._alerted.get(item.symbol, False) else self._note)(text)
                self._alerted[item.symbol] = item.lasting

    def _send(self, text: str) -> None:
        if not self._apprise.notify(title=f"whybt {self._store}", body=text, body_format="text"):
            self._log.warning("A notification could not be delivered.")

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._store)


@contextmanager
def news(store: Store, *, live: bool) -> Iterator[News]:
    """Log to a rotating file beside the ledger. Notifications are sent on a thread, so none delays an order."""
    apprise, tag = _notifier() if live else None, uuid4().hex
    sink = logger.add(
        # loguru would read braces in a folder's name as fields.
        str(store.beside("paper.log")).replace("{", "{{").replace("}", "}}"),
        format=LOG_FORMAT,
        level="TRACE",
        filter=lambda record: record["extra"].get("run") == tag,
        rotation="10 MB",
        retention=10,
        delay=True,
        encoding="utf-8",
    )
    try:
        with ThreadPoolExecutor(max_workers=1) as sender:
            # A rehearsal's thousands of routine lines go to the file alone.
            yield News(store, logger.bind(run=tag), "INFO" if live else "TRACE", apprise, sender)
    finally:
        logger.remove(sink)


def _notifier() -> Any:
    """Apprise URLs hold tokens, so like keys they come from the environment and are never shown."""
    if not (urls := os.environ.get(NOTIFY_VARIABLE, "").split()):
        return None
    require("apprise", "notify")
    from apprise import Apprise

    apprise = Apprise()
    for place, url in enumerate(urls, start=1):
        if not apprise.add(url):
            raise InputError(f"Entry {place} of {NOTIFY_VARIABLE} is not a URL that Apprise knows.")
    return apprise

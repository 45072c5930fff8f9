"""A trader in a process of its own, which SIGKILLs itself at a chosen step."""

import os
import signal

from tests.paper.stage import trade
from whybt.engine.paper.links import Links
from whybt.engine.paper.runs import Watcher
from whybt.ledger.location import Store
from whybt.ledger.records import Decision, Event
from whybt.ledger.writer import LedgerWriter
from whybt.market.clock import FastClock

KILL_STEPS = (
    "Decision written",
    "Order written",
    "Order committed",
    "Fill written",
    "Fill committed",
    "Explanation written",
)


class SharedClock(FastClock):
    """One time for the trader and the exchange. The trader's is off by `drift`."""

    def __init__(self, start, context):
        self._cells = context.RawArray("q", [start, 0])

    time = property(lambda self: self._cells[0], lambda self, value: self._cells.__setitem__(0, value))
    drift = property(lambda self: self._cells[1], lambda self, value: self._cells.__setitem__(1, value))

    def now(self):
        return self.time + self.drift


def live(config, out, candles, hosts, clock, kill_step, end):
    append, commit, written, news = LedgerWriter.append, LedgerWriter.commit, [], []

    def reach(step):
        if step == kill_step:
            os.kill(os.getpid(), signal.SIGKILL)

    def appending(writer, record):
        append(writer, record)
        if not isinstance(record, Decision) or record.action != "hold":
            written.append(type(record).__name__)
            reach(f"{written[-1]} written")

    def committing(writer):
        commit(writer)
        while written:
            reach(f"{written.pop()} committed")

    def should_stop():
        return clock.time >= end or any(
            isinstance(each, Event) and each.kind == "unresolved" for each in news
        )

    LedgerWriter.append, LedgerWriter.commit = appending, committing
    trade(config, Store.at(out), candles, Links.to(*hosts, clock, 0.3), Watcher(news.append, should_stop))

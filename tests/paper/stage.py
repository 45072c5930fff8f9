"""A paper run against two rehearsal servers, one for candles and one for orders, on a scripted clock."""

import json
from contextlib import ExitStack

import whybt
from tests.markets import QUICK, random_candles
from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer, Reply, RequestFault
from whybt.engine.history import History
from whybt.engine.paper.links import Links
from whybt.engine.paper.runs import Watcher, live_config, run, served_history
from whybt.engine.plan import Plan
from whybt.ledger.location import Store
from whybt.ledger.records import Decision
from whybt.market.clock import FastClock
from whybt.market.times import HOUR, MINUTE, parse_period

SYMBOL = "ABC/USDT"
START = parse_period("2021-06").start
SERIES = (f"data.symbol={SYMBOL}", "data.timeframe=4h", "data.history_start=2021-01")
ACTIVE = (*QUICK, "filter.edges=[]", "model.alpha_max=0.0001")
ALWAYS_UP = ("model.provider=buy_and_hold", "filter.edges=[]")


def error(status, code, message="", retry_after=None):
    return Reply(status, json.dumps({"code": code, "msg": message}), retry_after)


UNKNOWN_OUTCOMES = {
    "timeout": "silence",
    "cut connection": "cut",
    "500": Reply(500, ""),
    "502": Reply(502, "<html>Bad Gateway</html>"),
    "520": Reply(520, "unlisted"),
    "engine timeout": error(408, -1007, "Timeout waiting for response from backend server."),
    "unknown error": error(400, -1000, "An unknown error occurred."),
    "html": Reply(200, "<html>Maintenance</html>"),
    "empty object": Reply(200, "{}"),
}


def candle(number, minutes=0):
    """A time, counted in candles from the first decision."""
    return START + number * 4 * HOUR + int(minutes * MINUTE)


class ScriptedClock(FastClock):
    """Runs each scripted action when its time comes. The local time is off by `drift`."""

    def __init__(self, start):
        super().__init__(start)
        self.script, self.drift = [], 0

    def now(self):
        return self.time + self.drift

    def wait_until(self, alarm):
        if self.script and self.script[0][0] <= alarm - self.drift:
            time, action = self.script.pop(0)
            self.time = max(self.time, time)
            action()
            return False
        return super().wait_until(alarm)


class Stage(ExitStack):
    def __init__(self, out, overrides=ACTIVE, candles=None, simulated=False, clock=None):
        super().__init__()
        self.out, self.store, self.simulated = out, Store.at(out), simulated
        self.config = live_config(
            whybt.load_config(None, SERIES, () if simulated else "paper.venue=testnet", overrides)
        )
        self.candles = candles or random_candles(seed=1, count=1400, reversal=0.2)
        self.clock = clock or ScriptedClock(START + 250)
        self.market = Market(self.candles, SYMBOL, self.config.account, lambda: self.clock.time)
        self.data, self.venue = (self.enter_context(RehearsalServer(self.market)) for _ in range(2))
        self.news, self.sent, respond = [], [], self.venue.respond

        def noting_orders(route, text, key):
            self.sent += [text] * (route == "POST order")
            return respond(route, text, key)

        self.venue.respond = noting_orders

    def at(self, time, action):
        self.clock.script.append((time, action))
        self.clock.script.sort(key=lambda step: step[0])

    def fail(self, route, reply, carried_out=False):
        self.venue.faults[route].append(RequestFault(reply, carried_out))

    def run_until(self, time, report=None):
        self.at(time, lambda: None)
        venue = None if self.simulated else (self.venue.url, self.venue.keys)
        watcher = Watcher(report or self.news.append, lambda: self.clock.time >= time)
        trade(self.config, self.store, self.candles, Links.to(self.data.url, venue, self.clock, 0.5), watcher)
        return whybt.Run(self.out)

    def __exit__(self, *failure):
        """Whatever a test has put the run through, it must verify."""
        super().__exit__(*failure)
        if self.store.path and self.store.path.exists():
            assert whybt.verify(self.out)["mismatches"] == []

    def operator(self):
        return whybt.Operator(self.out, patience=0)

    def read(self, kind):
        return whybt.Run(self.out).ledger.read(kind)

    def steps(self):
        return [(each.action, each.reason) for each in self.read(Decision)]


def trade(config, store, candles, links, watcher):
    like = History(SYMBOL, candles, "a random walk", int(candles.time[0]), synthetic=True)
    run([Plan.of(config)], store, "paper", links, lambda _: served_history(links, like), watcher)

"""A rehearsed year: the time from a closed candle to its order, and the memory used along the way."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import backtrader as bt
import psutil

import whybt
from benchmarks.timing import race, report
from whybt.brokers.rehearsal.server import RehearsalServer
from whybt.market.files import read_candles
from whybt.market.times import parse_period

START, END = "2024-10", "2025-09"


def compare(file: str) -> None:
    respond, process = RehearsalServer.respond, psutil.Process()
    served: list[float] = []
    delays: list[float] = []
    memory: list[float] = []

    def timed(server: RehearsalServer, route: str, *request: Any) -> Any:
        if route == "POST order":
            delays.append(perf_counter() - served[-1])
        reply = respond(server, route, *request)
        if route == "GET klines":
            if len(served) % 200 == 100:
                memory.append(process.memory_info().rss / 1e6)
            served.append(perf_counter())
        return reply

    with TemporaryDirectory(dir=Path()) as out, patch.object(RehearsalServer, "respond", timed):
        started = perf_counter()
        whybt.paper(rehearse=file, start=START, end=END, out=out)
        print(f"Rehearsal of {START} to {END}: {perf_counter() - started:.1f} s")
    print(f"  resident MB every 200 candles, exchange included: {' '.join(f'{each:.1f}' for each in memory)}")

    frame = read_candles(file).candles.known_at(parse_period(START).start).to_frame().tz_localize(None)

    def replay_warm_up() -> None:
        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=frame))
        cerebro.run()

    peer, stock = (
        f"stock backtrader on {len(frame):,} warm-up candles",
        race(lambda: None, replay_warm_up, 3)[1],
    )
    report(f"Candle to order, median of {len(delays)}", peer, median(delays), stock)
    report("Candle to order, slowest, refits included", peer, max(delays), stock)

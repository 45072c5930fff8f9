"""The whybt command as an operator uses it: real processes, the real scheduler and the real clock.

The same test runs against Binance's testnet if WHYBT_TEST_TESTNET=1 and your testnet keys are set. It then
buys BTC for 100 test USDT and sells it again.
"""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import whybt
from tests.markets import random_candles
from tests.paper.stage import ALWAYS_UP
from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer
from whybt.ledger.records import Event
from whybt.market.clock import now
from whybt.market.costs import AccountSettings
from whybt.market.times import SECOND, iso

RUN_PY = Path(__file__).parents[2] / "run.py"
ON_TESTNET = pytest.mark.skipif(
    os.environ.get("WHYBT_TEST_TESTNET") != "1",
    reason="opt-in: set WHYBT_TEST_TESTNET=1 and your testnet keys",
)


@pytest.fixture(params=["loopback", pytest.param("testnet", marks=ON_TESTNET)])
def venue(request):
    """The environment and the settings that reach the venue."""
    if request.param == "testnet":
        # Without PYTHONPATH the command runs outside the tests' network guard.
        yield os.environ | {"PYTHONPATH": ""}, []
        return
    seconds = (now() // SECOND - 100 + np.arange(600)) * SECOND
    candles = replace(random_candles(0, count=600, volatility=0.0001), timeframe=SECOND, time=seconds)
    with RehearsalServer(Market(candles, "BTC/USDT", AccountSettings(lot_step=0.001), now)) as server:
        keys = {"WHYBT_TESTNET_KEY": server.keys.key, "WHYBT_TESTNET_SECRET": server.keys.secret}
        yield os.environ | keys, [f"data.url={server.url}", f"paper.trading_url={server.url}"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except whybt.InputError:
            pass
        time.sleep(0.2)
    pytest.fail("The run did not get there in a minute.")


def test_an_operators_day(venue, tmp_path):
    environment, hosts = venue
    settings = [
        *ALWAYS_UP,
        *hosts,
        "data.timeframe=1s",
        f"data.history_start={iso((now() // SECOND - 60) * SECOND)}",
    ]
    options = ["--venue", "testnet", "--set=account.cash=100", *(f"--set={each}" for each in settings)]
    out, printed = tmp_path / "run", []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, RUN_PY, *arguments], env=environment, **pipes)

    def finish(process):
        printed.append(process.communicate(timeout=60)[0])
        return process.returncode

    def status():
        return whybt.Run(out).status()

    assert finish(start("preflight", *options)) == 0, printed
    bot = start("paper", *options, "--out", out)
    try:
        wait_for(lambda: status()["trades"] == 1)
        assert finish(start("paper", *options, "--out", out)) == 2
        assert "Another process" in printed[-1]
        assert finish(start("status", out, "--json")) == 0
        assert json.loads(printed[-1])["position"] > 0
        wait_for(lambda: (whybt.Run(out).decisions().reason == "already_long").sum() >= 3)
        bot.send_signal(signal.SIGTERM)
        assert finish(bot) == 0, printed

        time.sleep(2)
        bot = start("paper", *options, "--out", out)
        wait_for(lambda: status()["state"] == "running")
        assert finish(start("flatten", out)) == 0, printed
        wait_for(lambda: status()["trades"] == 2)
        bot.send_signal(signal.SIGINT)
        assert finish(bot) == 0, printed
    finally:
        bot.kill()

    run = whybt.Run(out)
    assert run.trades().reason.tolist() == ["signal", "flatten"]
    assert "missed" in set(run.decisions().reason)
    events = [event.kind for event in run.ledger.read(Event)]
    assert events == ["started", "stopped", "started", "flatten", "stopped"]
    everything = "".join(printed).encode() + b"".join(path.read_bytes() for path in out.iterdir())
    assert b"Trade 1: bought" in (out / "paper.log").read_bytes()
    for name in ("WHYBT_TESTNET_KEY", "WHYBT_TESTNET_SECRET"):
        assert environment[name].encode() not in everything

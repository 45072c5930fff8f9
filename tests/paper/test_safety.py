import json
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import whybt
from tests.paper.stage import ALWAYS_UP, UNKNOWN_OUTCOMES, candle, error
from whybt.brokers.settings import PaperSettings
from whybt.engine.paper.links import Links, preflight
from whybt.market.clock import FastClock
from whybt.market.exchange import Exchange, ExchangeError, Keys
from whybt.reports.news import news


@pytest.fixture
def listener():
    """A loopback server that keeps what is posted to it, and redirects to itself if told to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posted, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "url",
    [
        "https://api.binance.com",
        "https://127.0.0.1.example.com",
        "http://localhost.example.com",
        "http://127.0.0.1@example.com",
        "http://example.com\\@127.0.0.1",
        "http://example.com#@127.0.0.1",
        "http://127.0.0.1:80/../proxy?to=example.com",
        "http://192.0.2.1",
        "http://0.0.0.0",
        "http://127.999.0.1",
    ],
)
def test_a_trading_url_must_be_loopback(url):
    with pytest.raises(whybt.InputError, match=r"paper\.trading_url"):
        whybt.load_config(None, {"paper.venue": "testnet", "paper.trading_url": url})
    with pytest.raises(whybt.InputError):
        PaperSettings.model_construct(venue="testnet", trading_url=url).url()


@pytest.mark.parametrize(
    ("venue", "host"),
    [("testnet", "https://testnet.binance.vision"), ("demo", "https://demo-api.binance.com")],
)
def test_only_a_paper_host_can_be_sent_an_order(venue, host, monkeypatch):
    for part in ("KEY", "SECRET"):
        monkeypatch.setenv(f"WHYBT_{venue.upper()}_{part}", "abc")
    config = whybt.load_config(None, {"paper.venue": venue, "data.url": "https://api.binance.com"})
    links = Links.configured(config, FastClock(0))
    with links.trading.request() as trading, links.data.request() as data:
        assert set(trading.urls["api"].values()) == {f"{host}/api/v3"}
        assert (list(data.urls["api"]), bool(data.apiKey)) == (["public"], False)


def test_an_order_follows_no_redirect(listener):
    listener.status = 307
    exchange = Exchange(
        "binance", f"http://127.0.0.1:{listener.server_port}", FastClock(0), keys=Keys("a", "b")
    )
    with pytest.raises(ExchangeError), exchange.request() as api:
        api.privatePostOrder({"symbol": "ABCUSDT"})
    assert len(listener.posted) == 1


def test_keys_come_from_the_environment_only(monkeypatch, cli):
    monkeypatch.delenv("WHYBT_DEMO_KEY", raising=False)
    assert "Set WHYBT_DEMO_KEY and WHYBT_DEMO_SECRET" in cli("paper", "--venue", "demo").err
    assert cli("preflight", "--venue", "demo").code == 1
    refused = cli("paper", "--set", "paper.api_key=hunter2").err
    assert "environment only" in refused
    assert "hunter2" not in refused


def test_no_failure_shows_a_key_or_a_signature(stage, caplog):
    run = stage()
    keys, shown = run.venue.keys, []
    exchange = Exchange("binance", run.venue.url, run.clock, keys=keys, timeout=0.2)
    with caplog.at_level(logging.DEBUG, logger="ccxt"):
        for reply in [*UNKNOWN_OUTCOMES.values(), error(401, -2015, f"bad key {keys.key}")]:
            run.fail("GET account", reply)
            with pytest.raises(ExchangeError) as failed, exchange.request() as api:
                api.privateGetAccount()["balances"]
            shown += traceback.format_exception(failed.value)
    for secret in (*keys, "signature="):
        assert secret not in "".join(shown) + caplog.text + repr(keys)


def test_preflight_names_what_is_wrong(stage):
    run = stage(ALWAYS_UP)

    def failed(keys=run.venue.keys, overrides=()):
        links = Links.to(run.data.url, (run.venue.url, keys), run.clock, 1)
        checks = preflight([whybt.load_config(run.config, overrides)], links)
        return {check.name: check.detail for check in checks if not check.passed}

    assert failed() == {}
    assert "-1022" in failed(run.venue.keys._replace(secret="wrong"))["keys"]
    assert "-2015" in failed(run.venue.keys._replace(key="wrong"))["keys"]
    assert list(failed(overrides=["account.cash=1e6"])) == ["balance"]
    assert "no spot market XYZ/USDT" in failed(overrides=["data.symbol=XYZ/USDT"])["market"]
    run.clock.drift = 3_600_000
    assert list(failed()) == ["clock"]
    assert not run.sent


def test_notifications_carry_each_trades_explanation_and_alerts(stage, listener, monkeypatch, tmp_path):
    monkeypatch.setenv("WHYBT_NOTIFY", f"json://127.0.0.1:{listener.server_port}/token123")
    run = stage(out=tmp_path / "{odd} run")
    run.at(candle(8, 1), lambda: run.fail("POST order", "cut"))
    with news(run.store, live=True) as tell:
        trades = run.run_until(candle(30, 1), report=tell).trades()
    messages = [json.loads(body)["message"] for body in listener.posted]
    about_trades = [text for text in messages if text.startswith("Trade")]
    assert len(about_trades) == len(trades) > 0
    assert all("The signal was" in text and "Main driver" in text for text in about_trades)
    assert sum("is unresolved, so ABC/USDT is halted" in text for text in messages) == 1
    log = run.store.beside("paper.log").read_text()
    assert about_trades[0] in log
    assert "token123" not in log

import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import ccxt
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.paper.stage import ACTIVE, SERIES, Stage, candle
from whybt.brokers.rehearsal.server import Reply, RequestFault
from whybt.market.clock import now
from whybt.market.files import read_candles
from whybt.market.times import HOUR


@pytest.fixture
def exchange(tmp_path):
    with Stage(tmp_path / "unused", candles=random_candles(1, count=3000, gaps=9, reversal=0.2)) as stage:
        stage.pages, respond = [], stage.data.respond

        def counting(route, text, key):
            if route == "GET klines":
                stage.pages.append(int(parse_qs(text)["startTime"][0]))
                if len(stage.pages) == stage.fails_at:
                    stage.data.faults[route].append(RequestFault(Reply(503, "")))
            return respond(route, text, key)

        stage.data.respond, stage.fails_at = counting, None
        stage.settings = [*SERIES, f"data.url={stage.data.url}"]
        yield stage


def closed(stage):
    return as_frame(stage.candles[: stage.candles.closed_by(stage.clock.time)])


def test_a_download_is_paged_resumable_and_incremental(exchange):
    exchange.clock.time, exchange.fails_at = candle(1500, 100), 2
    with pytest.raises(whybt.InputError, match=r"HTTP 503.*are kept.*--data FILE.*whybt demo"):
        whybt.fetch(overrides=exchange.settings)
    assert whybt.fetch(overrides=exchange.settings).equals(closed(exchange))
    assert exchange.pages[2] <= exchange.pages[1] > exchange.pages[0] < exchange.pages[2]
    exchange.clock.time, asked = candle(1510, 100), len(exchange.pages)
    assert whybt.fetch(overrides=exchange.settings).equals(closed(exchange))
    assert exchange.pages[asked:] == [candle(1500)]


def test_a_backtest_without_data_downloads_and_then_works_offline(exchange, tmp_path):
    exchange.clock.time = candle(400)
    exchange.market.rules = exchange.market.rules._replace(lot_step=Decimal("0.5"))
    online = whybt.backtest(overrides=[*exchange.settings, *ACTIVE], end="2021-07", out=tmp_path / "a")
    exchange.data.down_until = candle(9999)
    offline = whybt.backtest(overrides=[*exchange.settings, *ACTIVE], end="2021-07", out=tmp_path / "b")
    filed = whybt.backtest(
        data=closed(exchange), overrides=[*SERIES, *ACTIVE], end="2021-07", out=tmp_path / "c"
    )
    assert online.trades().equals(offline.trades())
    assert (online.trades().quantity % 0.5 == 0).all()
    assert online.diff(filed)["same"]
    with pytest.raises(whybt.InputError, match="Cannot download"):
        whybt.backtest(overrides=[*exchange.settings, *QUICK], out=tmp_path / "d")


def test_fetch_writes_a_file_that_reads_back(exchange, cli):
    code, out, _ = cli(
        "data", "fetch", *(f"--set={each}" for each in exchange.settings), "--out", "a.csv", "--json"
    )
    assert (code, json.loads(out)["rows"]) == (0, len(closed(exchange)))
    assert as_frame(read_candles("a.csv").candles).equals(closed(exchange))
    assert (
        "no spot market XYZ/USDT"
        in cli("data", "fetch", f"--set={exchange.settings[-1]}", "--symbol", "xyz/usdt").err
    )
    assert "Did you mean 'kraken'" in cli("data", "fetch", "--exchange", "krakn").err


def test_with_no_network_it_points_to_files_and_the_demo(cli):
    for command in ("backtest", "paper"):
        code, _, err = cli(command, "--set", "data.url=http://127.0.0.1:1")
        assert (code, "--data FILE" in err, "whybt demo" in err) == (2, True, True)


def test_another_exchange_that_answers_in_fixed_windows(monkeypatch):
    """ccxt's Kraken client, against a listing long after the start, a long outage and two bad rows."""
    first, step = 1_600_000_000 // 14_400 * 14_400, 14_400
    slots = [*range(2000, 2900), *range(4500, 4600)]
    rows = [[first + slot * step, "10", "12", "9", "11", "0", str(slot), 1] for slot in slots]
    rows[5][2], rows[6][0] = "8", rows[6][0] + 1694
    pair = {"altname": "XBTUSD", "wsname": "XBT/USD", "base": "XXBT", "quote": "ZUSD", "status": "online"}
    pair |= {"lot_decimals": 8, "pair_decimals": 1, "ordermin": "0.0001", "costmin": "0.5"}
    assets = {"XXBT": {"altname": "XBT", "decimals": 10}, "ZUSD": {"altname": "USD", "decimals": 4}}

    class Kraken(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            since = int(parse_qs(url.query).get("since", [0])[0])
            result = {
                "Time": {"unixtime": rows[-1][0] + 60},
                "Assets": assets,
                "AssetPairs": {"XXBTZUSD": pair},
                "OHLC": {"XXBTZUSD": [row for row in rows if since < row[0] <= since + 720 * step]},
            }[url.path.rpartition("/")[2]]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"error": [], "result": result}).encode())

    with HTTPServer(("127.0.0.1", 0), Kraken) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        local = {
            "urls": {"api": {"public": f"http://127.0.0.1:{server.server_port}"}},
            "enableRateLimit": False,
        }
        monkeypatch.setattr(ccxt, "kraken", lambda options, real=ccxt.kraken: real(options | local))
        try:
            settings = {
                "data.exchange": "kraken",
                "data.symbol": "BTC/USD",
                "data.history_start": "2020-09-14",
            }
            frame = whybt.fetch(overrides=settings)
        finally:
            server.shutdown()
    assert frame.volume.tolist() == [slot for slot in slots[:-1] if slot not in (2005, 2006)]
    assert (frame.index.astype("int64") % (4 * HOUR) == 0).all()


def test_a_download_waits_out_a_short_rate_limit(exchange):
    exchange.data.faults["GET klines"].append(RequestFault(Reply(429, "{}", retry_after=1)))
    offset = exchange.clock.time - now()
    exchange.market.now = lambda: now() + offset
    assert whybt.fetch(overrides=exchange.settings).equals(closed(exchange))
    assert exchange.data.requests_while_banned == 0

"""Serves rehearsal markets over HTTP as Binance would: signed, rate-limited, and on request faulty."""

import hmac
import json
import secrets
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, localcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import parse_qsl

from whybt.brokers.rehearsal.market import Market, Parameters, RefusalError
from whybt.market.costs import EXACT, plain
from whybt.market.exchange import Keys
from whybt.market.times import SECOND


class Reply(NamedTuple):
    status: int
    body: str
    retry_after: int | None = None


@dataclass(frozen=True)
class RequestFault:
    """What is sent in place of the answer, and whether the request is carried out all the same."""

    reply: Reply | Literal["silence", "cut"]
    carried_out: bool = False


class RehearsalServer:
    """`faults` holds a queue for each route, such as "POST order". `down_until` fails every request."""

    def __init__(self, market: Market, *more: Market) -> None:
        self._markets = {each.base + each.quote: each for each in (market, *more)}
        self.market, self.keys = market, Keys(secrets.token_hex(16), secrets.token_hex(16))
        self.faults: defaultdict[str, deque[RequestFault]] = defaultdict(deque)
        self.down_until = self.banned_until = self.requests_while_banned = 0
        self.lock = threading.RLock()
        self._public: dict[str, Callable[[Market, Parameters], Any]] = {
            "GET time": Market.server_time,
            "GET exchangeInfo": Market.exchange_info,
            "GET klines": Market.klines,
            "GET ticker/bookTicker": Market.book_ticker,
        }
        self._signed: dict[str, Callable[[Market, Parameters], Any]] = {
            "GET account": self._account,
            "POST order": Market.new_order,
            "GET order": Market.query_order,
            "GET myTrades": Market.my_trades,
        }

    def __enter__(self) -> Self:
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.exchange, self.url = self, f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def respond(self, route: str, text: str, key: str | None) -> Reply | Literal["silence", "cut"]:
        """`text` is the query followed by the body, which is what a signature covers."""
        now = self.market.now()
        if now < self.down_until:
            return Reply(503, "")
        if now < self.banned_until:
            self.requests_while_banned += 1
            return _error(
                RefusalError(-1003, "Way too many requests.", 418), (self.banned_until - now) // SECOND + 1
            )
        if not self.faults[route]:
            return self._answer(route, text, key)
        fault = self.faults[route].popleft()
        if fault.carried_out:
            self._answer(route, text, key)
        if isinstance(fault.reply, Reply) and fault.reply.retry_after:
            self.banned_until = now + fault.reply.retry_after * SECOND
        return fault.reply

    def _answer(self, route: str, text: str, key: str | None) -> Reply:
        parameters = dict(parse_qsl(text))
        if not (endpoint := self._public.get(route) or self._signed.get(route)):
            return Reply(404, "")
        try:
            if route in self._signed:
                self._authenticate(text, key, parameters)
            with localcontext(EXACT):
                return Reply(
                    200,
                    json.dumps(
                        endpoint(self._markets.get(parameters.get("symbol", ""), self.market), parameters)
                    ),
                )
        except KeyError, ValueError:
            return _error(
                RefusalError(-1102, "A mandatory parameter was not sent, was empty/null, or malformed.")
            )
        except RefusalError as refusal:
            return _error(refusal)

    def _account(self, market: Market, _: Parameters) -> Any:
        """Each market keeps its own part of the one account."""
        assets = dict.fromkeys(asset for each in self._markets.values() for asset in each.balances)
        free = {
            asset: sum((each.balances[asset] for each in self._markets.values()), Decimal(0))
            for asset in assets
        }
        balances = [{"asset": asset, "free": plain(amount), "locked": "0"} for asset, amount in free.items()]
        return {"canTrade": True, "updateTime": market.now(), "balances": balances}

    def _authenticate(self, text: str, key: str | None, parameters: Parameters) -> None:
        if key != self.keys.key:
            raise RefusalError(-2015, "Invalid API-key, IP, or permissions for action.", 401)
        signed, _, signature = text.rpartition("&signature=")
        if signature != hmac.new(self.keys.secret.encode(), signed.encode(), "sha256").hexdigest():
            raise RefusalError(-1022, "Signature for this request is not valid.")
        if (
            not -SECOND
            < self.market.now() - int(parameters["timestamp"])
            <= int(parameters.get("recvWindow", 5000))
        ):
            raise RefusalError(-1021, "Timestamp for this request is outside of the recvWindow.")


def _error(refusal: RefusalError, retry_after: int | None = None) -> Reply:
    return Reply(refusal.status, json.dumps({"code": refusal.code, "msg": refusal.message}), retry_after)


class _Server(ThreadingHTTPServer):
    exchange: RehearsalServer


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A client may be killed at any moment.
        with suppress(ConnectionError):
            super().handle()

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        route, exchange = f"{self.command} {path.removeprefix('/api/v3/')}", self.server.exchange
        with exchange.lock:
            reply = exchange.respond(route, query + body, self.headers.get("X-MBX-APIKEY"))
        if not isinstance(reply, Reply):
            if reply == "silence":
                self.rfile.read(1)  # Returns when the client gives up.
            self.close_connection = True
            return
        content = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(content)))
        if reply.retry_after:
            self.send_header("Retry-After", str(reply.retry_after))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = _serve

    def log_message(self, format: str, *_: Any) -> None:
        pass

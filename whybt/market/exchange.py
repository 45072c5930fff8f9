"""One exchange host through ccxt, with errors that are safe to show and bans that are respected."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import ccxt

from whybt.errors import InputError, suggest
from whybt.market.bans import Ban
from whybt.market.clock import Clock
from whybt.market.costs import MarketRules, as_decimal
from whybt.market.times import MINUTE, SECOND

BINANCE = "binance"
# Production candles and prices. It takes no keys and no orders.
BINANCE_DATA_URL = "https://data-api.binance.vision"
RATE_LIMITED = (418, 429)

UNKNOWN_SYMBOL = -1121
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class Keys(NamedTuple):
    key: str
    secret: str

    def __repr__(self) -> str:
        return "Keys(hidden)"


class ExchangeError(Exception):
    """A request gave no usable answer. `status` is HTTP's and `code` is Binance's, where there was one."""

    def __init__(self, message: str, status: int | None = None, code: int | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Exchange:
    """`url` replaces Binance's hosts. Only a client with `keys` has a private API at all."""

    def __init__(
        self, name: str, url: str | None, clock: Clock, *, keys: Keys | None = None, timeout: float = 10.0
    ) -> None:
        if name not in ccxt.exchanges:
            raise InputError(f"data.exchange: ccxt has no exchange {name!r}. {suggest(name, ccxt.exchanges)}")
        self.name, self._clock, self._keys = name, clock, keys
        self.url = (url or BINANCE_DATA_URL) if name == BINANCE else None
        self.offset, self.ban = 0, Ban(self.url or name)
        self._reply: tuple[int, Mapping[str, str], str] | None = None

        api = self._api = getattr(ccxt, name)(
            {"timeout": timeout * SECOND, "options": {"maxRetriesOnFailure": 0}}
        )
        # At DEBUG level ccxt logs the key, whoever turned that level on.
        api.logger = logging.Logger(name, level=logging.CRITICAL)
        api.on_rest_response = self._take_reply
        if self.url:
            api.options.update(fetchMarkets={"types": ["spot"]}, fetchCurrencies=False, fetchMargins=False)
            api.urls["api"] = dict.fromkeys(
                ["public", "private"] if keys else ["public"], f"{self.url}/api/v3"
            )
            # A redirect could carry a key or an order to another host.
            api.session.max_redirects = 0
            # Paging history from Binance needs ccxt's pauses. A few requests a candle do not.
            api.enableRateLimit = self.url == BINANCE_DATA_URL
        if keys:
            api.apiKey, api.secret, api.nonce = keys.key, keys.secret, self.now

    def now(self) -> int:
        """The exchange's time, as of the last `synchronise`."""
        return self._clock.now() + self.offset

    def synchronise(self) -> None:
        with self.request() as api:
            if api.has.get("fetchTime"):
                # Measured on arrival, so that timestamps run behind. Binance allows 10 s behind, 1 s ahead.
                self.offset = int(api.fetch_time()) - self._clock.now()

    def load_market(self, symbol: str) -> tuple[MarketRules, bool]:
        """The market's rules, and whether it is trading."""
        try:
            with self.request() as api:
                only = {"symbol": symbol.replace("/", "")} if self.name == BINANCE else {}
                others, markets = dict(api.markets or {}), api.load_markets(reload=True, params=only)
                if others.keys() - markets.keys():
                    # ccxt forgets the markets that a reply leaves out, and a run may trade several.
                    api.set_markets(others | markets)
                if symbol in markets:
                    market = markets[symbol]
                    return _rules(market, api.precisionMode == ccxt.TICK_SIZE), market["active"] is not False
        except ExchangeError as error:
            if error.code != UNKNOWN_SYMBOL:
                raise
        raise InputError(f"{self.url or self.name} has no spot market {symbol}. Check data.symbol.")

    @contextmanager
    def request(self) -> Iterator[Any]:
        """The ccxt client. A failed call, or a reply that the block cannot parse, raises `ExchangeError`."""
        if (wait := self.ban.until - self._clock.now()) > 0:
            raise ExchangeError(f"{self.url or self.name} asked us to wait, for {wait // SECOND} s more", 429)
        self._reply = None
        try:
            yield self._api
        except InputError:
            raise
        except (ccxt.BaseError, *_MALFORMED) as error:
            # ccxt's own messages quote signed URLs and headers, so none of their text is passed on.
            raise self._failure(type(error).__name__) from None

    def _take_reply(
        self, status: int, reason: str, url: str, method: str, headers: Mapping[str, str], body: str, *_: Any
    ) -> str:
        body = body.strip()
        self._reply = status, headers, body
        if status == 200 and not body.startswith(("{", "[")):
            raise ccxt.BadResponse
        return body

    def _failure(self, kind: str) -> ExchangeError:
        host = self.url or self.name
        if not self._reply:
            return ExchangeError(f"no answer from {host} ({kind})")
        status, headers, body = self._reply
        code, text = None, kind
        with suppress(*_MALFORMED):
            reply = json.loads(body)
            code, text = int(reply["code"]), f"{reply['code']} {reply['msg']}"
        for secret in self._keys or ():
            text = text.replace(secret, "***")
        if status in RATE_LIMITED:
            seconds = headers.get("Retry-After", "")
            self.ban.extend(self._clock.now() + (int(seconds) * SECOND if seconds.isdecimal() else MINUTE))
        return ExchangeError(f"{host} answered HTTP {status} ({text[:200]!a})".replace("'", ""), status, code)


def _rules(market: Mapping[str, Any], has_steps: bool) -> MarketRules:
    limits, precision = market["limits"], market["precision"] if has_steps else {}
    sizes = [limits.get(kind) or {} for kind in ("amount", "market")]
    # ccxt leaves out the step that Binance sets for market orders alone.
    steps = [float(each["stepSize"]) for each in market["info"].get("filters", ()) if "stepSize" in each]
    found = {
        "lot_step": max([precision.get("amount") or 0, *steps]),
        "quote_step": precision.get("quote"),
        "min_quantity": max(size.get("min") or 0 for size in sizes),
        "max_quantity": min((size["max"] for size in sizes if size.get("max")), default=None),
        "min_order": limits["cost"]["min"],
        "max_order": limits["cost"]["max"],
    }
    return MarketRules(**{name: as_decimal(value) for name, value in found.items() if value})

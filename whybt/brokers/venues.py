"""Where live orders go: Binance's spot API through ccxt, or simulated fills at live prices.

Requests use ccxt's raw endpoints, because its unified ones pass amounts through floats.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal, localcontext
from typing import Any, NamedTuple, Protocol

from whybt.brokers.wallet import Execution, Wallet
from whybt.jsontext import compact_json
from whybt.ledger.records import Fill, Order, Unfilled
from whybt.market.costs import EXACT, SMALLEST, as_decimal, plain
from whybt.market.exchange import RATE_LIMITED, UNKNOWN_SYMBOL, Exchange, ExchangeError

Outcome = Fill | Unfilled

_CLOCK_DRIFT, _TOO_MANY_ORDERS, _NO_SUCH_ORDER = -1021, -1015, -2013
# Codes that Binance gives only to an order that it did not execute. Any other answer proves nothing.
_REFUSALS = {-1013, -1022, -2010, -2014, -2015, *range(-1199, -1099)}
_FINAL = ("FILLED", "EXPIRED", "EXPIRED_IN_MATCH", "CANCELED", "REJECTED")


class Prices(NamedTuple):
    """An empty side of the book is 0."""

    buy: float
    sell: float


class TryAgainError(Exception):
    """The order was certainly not executed, for a cause that passes."""


class Venue(Protocol):
    """Any method may raise `ExchangeError`. From `send`, it means that the outcome is unknown."""

    exchange: Exchange
    fills_need_prices: bool

    def send(self, order: Order) -> Outcome | None:
        """None if the outcome is not known yet."""

    def look_up(self, order: Order) -> Outcome | None: ...

    def remembers(self, client_id: str) -> bool: ...

    def balances(self) -> tuple[Decimal, Decimal]:
        """The cash and the base asset that the account can use, ours or not, less other symbols' budgets."""


def best_prices(exchange: Exchange, market_id: str) -> Prices:
    with exchange.request() as api:
        book = api.publicGetTickerBookTicker({"symbol": market_id.replace("/", "")})
        return Prices(float(book["askPrice"]), float(book["bidPrice"]))


class SimulatedVenue:
    """Fills at the best bid or ask, with the account's fee and slippage."""

    fills_need_prices = True

    def __init__(self, exchange: Exchange, wallet: Wallet) -> None:
        self.exchange, self._wallet = exchange, wallet

    def send(self, order: Order) -> Outcome:
        try:
            price = getattr(best_prices(self.exchange, order.symbol), order.side)
        except ExchangeError as error:
            raise TryAgainError(str(error)) from None
        if not price:
            raise TryAgainError("the order book is empty")
        return self._wallet.executed(order, self.exchange.now(), price)

    def look_up(self, order: Order) -> Outcome:
        return Unfilled(order.symbol, order.id, "not_placed", "the run stopped before the fill was simulated")

    def remembers(self, client_id: str) -> bool:
        return True

    def balances(self) -> tuple[Decimal, Decimal]:
        return self._wallet.cash, self._wallet.position


class BinanceVenue:
    fills_need_prices = False

    def __init__(self, exchange: Exchange, wallet: Wallet) -> None:
        self.exchange, self._wallet = exchange, wallet
        self._base, self._quote = wallet.symbol.split("/")
        self._market = {"symbol": self._base + self._quote}

    def send(self, order: Order) -> Outcome | None:
        size = {"quantity": order.quantity, "quoteOrderQty": order.spend}
        request = {name: plain(amount) for name, amount in size.items() if amount is not None}
        request |= {"side": order.side.upper(), "type": "MARKET", "newOrderRespType": "FULL"}
        try:
            with self.exchange.request() as api:
                reply = api.privatePostOrder(self._market | request | {"newClientOrderId": order.client_id})
        except ExchangeError as error:
            refused = 400 <= (error.status or 0) < 500
            if error.status in RATE_LIMITED or (refused and error.code in (_CLOCK_DRIFT, _TOO_MANY_ORDERS)):
                raise TryAgainError(str(error)) from None
            if refused and error.code in _REFUSALS and "Duplicate order" not in str(error):
                return Unfilled(order.symbol, order.id, "rejected", str(error))
            raise
        with self.exchange.request():
            return self._outcome(order, reply, reply["fills"], int(reply["transactTime"]))

    def look_up(self, order: Order) -> Outcome | None:
        if not (reply := self._find(order.client_id)):
            return None
        with self.exchange.request() as api:
            # An order's own report has no fees.
            trades = api.privateGetMyTrades(self._market | {"orderId": reply["orderId"], "limit": 1000})
            return self._outcome(order, reply, trades, int(reply["updateTime"]))

    def remembers(self, client_id: str) -> bool:
        return self._find(client_id) is not None

    def balances(self) -> tuple[Decimal, Decimal]:
        with self.exchange.request() as api:
            account = api.privateGetAccount({"omitZeroBalances": "true"})
            if not account["canTrade"]:
                raise ExchangeError("the account is not allowed to trade")
            free = {each["asset"]: Decimal(each["free"]) for each in account["balances"]}
        cash = EXACT.subtract(free.get(self._quote, Decimal(0)), self._wallet.others_cash)
        return max(cash, Decimal(0)), free.get(self._base, Decimal(0))

    def _find(self, client_id: str | None) -> Any:
        try:
            with self.exchange.request() as api:
                reply = api.privateGetOrder(self._market | {"origClientOrderId": client_id})
                return reply if reply["clientOrderId"] == client_id else None
        except ExchangeError as error:
            if error.code != _NO_SUCH_ORDER:
                raise
        return None

    def _outcome(
        self, order: Order, reply: Mapping[str, Any], trades: Sequence[Mapping[str, Any]], at: int
    ) -> Outcome | None:
        with localcontext(EXACT):
            quantity, value = Decimal(reply["executedQty"]), Decimal(reply["cummulativeQuoteQty"])
            # Trades can become visible later than their order.
            if reply["status"] not in _FINAL or sum(Decimal(trade["qty"]) for trade in trades) != quantity:
                return None
            if not quantity:
                return Unfilled(order.symbol, order.id, "expired", str(reply["status"]))
            fees: defaultdict[str, Decimal] = defaultdict(Decimal)
            for trade in trades:
                fees[str(trade["commissionAsset"])] += Decimal(trade["commission"])
            receipt = {
                "order_id": int(reply["orderId"]),
                "status": reply["status"],
                "fees": {asset: plain(fee) for asset, fee in fees.items()},
            }
            own_fee = fees.pop(self._base if order.side == "buy" else self._quote, Decimal(0))
            others = sum((self._worth(asset, fee, value) for asset, fee in fees.items() if fee), Decimal(0))
            execution = Execution((value / quantity).quantize(SMALLEST), quantity, value, own_fee)
        return self._wallet.fill(order, at, execution)._replace(
            other_fees=others, receipt=compact_json(receipt)
        )

    def _worth(self, asset: str, fee: Decimal, value: Decimal) -> Decimal:
        """A fee in the quote asset. Where no market prices it, the account's fee rate stands in."""
        try:
            price = 1.0 if asset == self._quote else best_prices(self.exchange, asset + self._quote).sell
        except ExchangeError as error:
            if error.code != UNKNOWN_SYMBOL:
                raise
            price = 0.0
        return fee * as_decimal(price) if price else value * as_decimal(self._wallet.account.fee)

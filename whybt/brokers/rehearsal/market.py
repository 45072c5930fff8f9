"""One market of the rehearsal exchange, with its part of the account. It shares no order arithmetic with the broker."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings, MarketRules, as_decimal, plain, round_down
from whybt.market.times import timeframe_name

Parameters = Mapping[str, str]

_EIGHT_PLACES = Decimal("1e-8")
_BNB_PRICE = Decimal(500)


class RefusalError(Exception):
    def __init__(self, code: int, message: str, status: int = 400) -> None:
        self.code, self.message, self.status = code, message, status


@dataclass(frozen=True)
class OrderFault:
    """What goes wrong with an order that is accepted. Delays are in milliseconds."""

    filled_share: str = "1"
    order_delay: int = 0
    trades_delay: int = 0
    fee_in_bnb: bool = False


class Market:
    """Orders fill at the open of the candle that `now` lies in, so nothing of its future is given away.

    Orders are also appended to `book`, if given, so that the exchange outlives a killed rehearsal.
    """

    def __init__(
        self,
        candles: Candles,
        symbol: str,
        account: AccountSettings,
        now: Callable[[], int],
        book: Path | None = None,
    ) -> None:
        self.candles, self.now, self._account, self._book = candles, now, account, book
        self.base, self.quote = symbol.split("/")
        usual = MarketRules(_EIGHT_PLACES, _EIGHT_PLACES, min_order=account.rules().min_order)
        self.rules = account.rules(usual)
        self.next_order_fault = OrderFault()
        self.candles_frozen: tuple[int, int] = (0, 0)
        self.price_factor = Decimal(1)
        self.reset()
        for line in book.read_text().splitlines() if book and book.exists() else ():
            self._settle(json.loads(line))

    def reset(self) -> None:
        """Wipe the orders and renew the balances. Like a testnet account, it has coins that are not ours."""
        self.orders: list[dict[str, Any]] = []
        self.balances: defaultdict[str, Decimal] = defaultdict(Decimal, {"BNB": Decimal(1000)})
        self.balances |= {self.base: Decimal(1), self.quote: 2 * as_decimal(self._account.cash)}

    def server_time(self, _: Parameters) -> Any:
        return {"serverTime": self.now()}

    def exchange_info(self, parameters: Parameters) -> Any:
        self._check_symbol({"symbol": self.base + self.quote} | dict(parameters))
        rules, unlimited = self.rules, Decimal("1e30")
        lots = {"minQty": plain(rules.min_quantity), "maxQty": plain(min(rules.max_quantity, unlimited))}
        notional = {
            "minNotional": plain(rules.min_order),
            "maxNotional": plain(min(rules.max_order, unlimited)),
        }
        market = {
            "symbol": self.base + self.quote,
            "status": "TRADING",
            "baseAsset": self.base,
            "quoteAsset": self.quote,
            "baseAssetPrecision": 8,
            "quotePrecision": 8,
            "orderTypes": ["MARKET"],
            "filters": [
                {"filterType": "LOT_SIZE", "stepSize": plain(rules.lot_step), **lots},
                {"filterType": "MARKET_LOT_SIZE", "stepSize": "0", **lots},
                {"filterType": "NOTIONAL", "applyMinToMarket": True, "applyMaxToMarket": True, **notional},
            ],
        }
        return {"serverTime": self.now(), "symbols": [market]}

    def klines(self, parameters: Parameters) -> Any:
        self._check_symbol(parameters)
        candles, (frozen_at, frozen_until) = self.candles, self.candles_frozen
        if parameters["interval"] != timeframe_name(candles.timeframe):
            raise RefusalError(-1120, "Invalid interval.")
        now = frozen_at if self.now() < frozen_until else self.now()
        closed, limit = candles.closed_by(now), min(int(parameters.get("limit", 500)), 1000)
        since = int(parameters.get("startTime", now - limit * candles.timeframe + 1))
        first = int(candles.time.searchsorted(since))
        rows = list(candles[first : min(closed, first + limit)].rows())
        if (forming := self._forming(now)) and forming[0] >= since:
            rows.append((forming[0], *[forming[1]] * 4, 0.0))
        return [
            [
                time,
                *(plain(as_decimal(value)) for value in values),
                time + candles.timeframe - 1,
                "0",
                0,
                "0",
                "0",
                "0",
            ]
            for time, *values in rows[:limit]
        ]

    def book_ticker(self, parameters: Parameters) -> Any:
        if parameters.get("symbol") == "BNB" + self.quote != self.base + self.quote:
            bid = ask = _BNB_PRICE
        else:
            self._check_symbol(parameters)
            bid, ask = self._price("SELL"), self._price("BUY")
        return {"symbol": parameters["symbol"], "bidPrice": plain(bid), "askPrice": plain(ask)}

    def new_order(self, parameters: Parameters) -> Any:
        """As on Binance, a client id that was used before trades again."""
        self._check_symbol(parameters)
        side, price = parameters["side"], self._price(parameters["side"])
        if parameters["type"] != "MARKET":
            raise RefusalError(-1116, "Invalid orderType.")
        if not price:
            raise RefusalError(-2010, "Market is closed.")
        asked = self._checked_quantity(parameters, price)
        if (asked * price if side == "BUY" else asked) > self.balances[
            self.quote if side == "BUY" else self.base
        ]:
            raise RefusalError(-2010, "Account has insufficient balance for requested action.")
        fault, self.next_order_fault = self.next_order_fault, OrderFault()
        quantity = round_down(asked * Decimal(fault.filled_share), self.rules.lot_step)
        half = round_down(quantity / 2, self.rules.lot_step)
        parts = [part for part in (half, quantity - half) if part]
        order = {
            "symbol": parameters["symbol"],
            "orderId": len(self.orders) + 1,
            "clientOrderId": parameters["newClientOrderId"],
            "transactTime": self.now(),
            "price": "0",
            "origQty": plain(asked),
            "executedQty": plain(quantity),
            "cummulativeQuoteQty": plain(round_down(quantity * price, _EIGHT_PLACES)),
            "status": "FILLED" if quantity == asked else "EXPIRED",
            "type": "MARKET",
            "side": side,
            "fills": [self._trade(side, part, price, fault.fee_in_bnb) for part in parts],
        }
        stored = order | {
            "shown": self.now() + fault.order_delay,
            "tradesShown": self.now() + fault.trades_delay,
        }
        if self._book:
            with self._book.open("a") as book:
                book.write(json.dumps(stored) + "\n")
        self._settle(stored)
        return order

    def query_order(self, parameters: Parameters) -> Any:
        self._check_symbol(parameters)
        for order in self.orders:
            if order["clientOrderId"] == parameters["origClientOrderId"] and order["shown"] <= self.now():
                times = dict.fromkeys(("time", "updateTime"), order["transactTime"])
                hidden = ("fills", "transactTime", "shown", "tradesShown")
                return {key: value for key, value in order.items() if key not in hidden} | times
        raise RefusalError(-2013, "Order does not exist.")

    def my_trades(self, parameters: Parameters) -> Any:
        self._check_symbol(parameters)
        wanted = (order for order in self.orders if order["orderId"] == int(parameters["orderId"]))
        return [trade for order in wanted if order["tradesShown"] <= self.now() for trade in order["fills"]]

    def _check_symbol(self, parameters: Parameters) -> None:
        if parameters["symbol"] != self.base + self.quote:
            raise RefusalError(-1121, "Invalid symbol.")

    def _forming(self, now: int) -> tuple[int, float] | None:
        """The open time and price of the unfinished candle. There is none in a gap."""
        candles, row = self.candles, self.candles.closed_by(now)
        if row == len(candles):
            return candles.last_close_time, float(candles.close[-1])
        return (int(candles.time[row]), float(candles.open[row])) if candles.time[row] <= now else None

    def _price(self, side: str) -> Decimal:
        forming, slippage = self._forming(self.now()), as_decimal(self._account.slippage)
        factor = self.price_factor * (1 + slippage if side == "BUY" else 1 - slippage)
        return as_decimal(forming[1]) * factor if forming else Decimal(0)

    def _checked_quantity(self, parameters: Parameters, price: Decimal) -> Decimal:
        rules, by_value = self.rules, "quoteOrderQty" in parameters
        text = parameters["quoteOrderQty" if by_value else "quantity"]
        if not text.replace(".", "", 1).isdecimal():
            raise RefusalError(-1100, "Illegal characters found in a parameter.")
        if len(text.partition(".")[2].rstrip("0")) > 8:
            raise RefusalError(-1111, "Parameter has too much precision.")
        quantity = round_down(Decimal(text) / price, rules.lot_step) if by_value else Decimal(text)
        if (
            quantity != round_down(quantity, rules.lot_step)
            or not rules.min_quantity <= quantity <= rules.max_quantity
        ):
            raise RefusalError(-1013, "Filter failure: LOT_SIZE")
        if not rules.min_order <= (Decimal(text) if by_value else quantity * price) <= rules.max_order:
            raise RefusalError(-1013, "Filter failure: NOTIONAL")
        return quantity

    def _trade(self, side: str, quantity: Decimal, price: Decimal, fee_in_bnb: bool) -> dict[str, str]:
        asset, received = (self.base, quantity) if side == "BUY" else (self.quote, quantity * price)
        if fee_in_bnb:
            asset, received = "BNB", quantity * price / _BNB_PRICE
        fee = round_down(received * as_decimal(self._account.fee), _EIGHT_PLACES)
        return {
            "price": plain(price),
            "qty": plain(quantity),
            "commission": plain(fee),
            "commissionAsset": asset,
        }

    def _settle(self, order: dict[str, Any]) -> None:
        self.orders.append(order)
        sign = 1 if order["side"] == "BUY" else -1
        self.balances[self.base] += sign * Decimal(order["executedQty"])
        self.balances[self.quote] -= sign * Decimal(order["cummulativeQuoteQty"])
        for trade in order["fills"]:
            self.balances[trade["commissionAsset"]] -= Decimal(trade["commission"])

"""A symbol's balances and its open order, and the exact arithmetic of a market order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from typing import NamedTuple

from whybt.ledger.records import Event, Fill, Order, Record, Restatement, Unfilled
from whybt.market.costs import (
    EXACT,
    SMALLEST,
    AccountSettings,
    Costs,
    MarketRules,
    Side,
    as_decimal,
    round_down,
)

# An order capped by the market's maximum leaves this much room for the price to move.
_HEADROOM = Decimal("0.95")


class Execution(NamedTuple):
    """`value` is in the quote asset. The fee is in the asset received: the base on a buy."""

    price: Decimal
    quantity: Decimal
    value: Decimal
    fee: Decimal


@dataclass
class Group:
    """The wallets of one run, whose orders and fills are numbered together."""

    wallets: list[Wallet] = field(default_factory=list)
    last_order_id: int = 0
    last_fill: Fill | None = None

    @property
    def last_fill_id(self) -> int:
        return self.last_fill.id if self.last_fill else 0


class Wallet:
    """It changes only by `apply`, so the stored records rebuild it after a restart."""

    def __init__(
        self,
        symbol: str,
        account: AccountSettings,
        exchange: MarketRules | None = None,
        group: Group | None = None,
    ) -> None:
        self.group = group or Group()
        self.group.wallets.append(self)
        self.symbol, self.account, self.rules = symbol, account, account.rules(exchange)
        self.cash, self.position = as_decimal(account.cash), Decimal(0)
        self.last_order: Order | None = None
        self.open_order: Order | None = None
        self.unresolved = False
        # The client id of the oldest fill that the venue must still know, unless it was reset.
        self.witness: str | None = None
        self._floats = float(self.cash), 0.0
        self._costs = Costs(as_decimal(account.fee), as_decimal(account.slippage))

    def apply(self, record: Record) -> None:
        match record:
            case Order():
                self.open_order = self.last_order = record
                self.group.last_order_id = max(self.group.last_order_id, record.id)
            case Fill():
                self.witness = self.witness or (self.open_order.client_id if self.open_order else None)
                self.cash, self.position = record.cash_after, record.position_after
                self.open_order, self.unresolved = None, False
                self.group.last_fill = record
            case Unfilled():
                self.open_order, self.unresolved = None, False
            case Restatement():
                self.cash, self.position = record.cash_after, record.position_after
                self.witness = None if record.cause == "reset" else self.witness
            case Event(kind="unresolved"):
                self.unresolved = True
        if isinstance(record, Fill | Restatement):
            self._floats = float(self.cash), float(self.position)

    @property
    def others_cash(self) -> Decimal:
        """The cash of the run's other symbols that is certainly still in the account."""
        others = (each for each in self.group.wallets if each is not self)
        with localcontext(EXACT):
            return sum(
                (each.cash - (each.open_order.spend or 0 if each.open_order else 0) for each in others),
                Decimal(0),
            )

    @property
    def sellable(self) -> Decimal:
        """The position in whole lots. The rest is dust."""
        return round_down(self.position, self.rules.lot_step)

    def value(self, close: float) -> float:
        return self._floats[0] + self._floats[1] * close

    def can_trade(self, side: Side, price: float, share: float = 1.0) -> bool:
        """Whether an order for this share of the cash, or for the whole position, would be large enough."""
        amounts = self.amounts(side, price, share) if share < 1 else (None, None)
        return amounts[1] != 0 and self.quote(side, price, *amounts) is not None

    def is_long(self, price: Callable[[Side], float]) -> bool:
        """A remainder too small to sell is no position, so long as there is cash to buy with."""
        if self.position < self.rules.lot_step:
            return False
        # Most positions are far above every minimum, which floats can tell.
        rules, held = self.rules, self._floats[1] / 2
        if held > rules.lot_step + rules.min_quantity and held * price("sell") > rules.min_order + 1:
            return True
        return self.can_trade("sell", price("sell")) or not self.can_trade("buy", price("buy"))

    def amounts(self, side: Side, market_price: float, share: float) -> tuple[Decimal | None, Decimal | None]:
        """The quantity to sell, which is all, or the amount to spend. Both stop at the market's maximum."""
        rules, price = self.rules, as_decimal(market_price)
        with localcontext(EXACT):
            most = _HEADROOM * min(rules.max_order, rules.max_quantity * price)
            if side == "buy":
                return None, round_down(min(self.cash * as_decimal(share), most), rules.quote_step)
            return round_down(min(self.position, most / price), rules.lot_step), None

    def quote(
        self, side: Side, market_price: float, quantity: Decimal | None = None, spend: Decimal | None = None
    ) -> Execution | None:
        """What an order would do, cut to what the balances cover. None if it is too small."""
        rules = self.rules
        with localcontext(EXACT):
            price = self._costs.fill_price(side, as_decimal(market_price))
            available = min(self.cash, spend or self.cash) / price if side == "buy" else self.position
            quantity = round_down(available if quantity is None else min(quantity, available), rules.lot_step)
            value = (quantity * price).quantize(SMALLEST)
            fee = self._costs.fee_on(quantity if side == "buy" else value).quantize(SMALLEST)
            # A single lot less its fee could never be sold again.
            stuck = side == "buy" and self.position + quantity - fee < rules.lot_step
            # An all-in buy may leave a last digit unspent, which must not put it under the minimum.
            too_small = value + price * SMALLEST + SMALLEST < rules.min_order or quantity < rules.min_quantity
        return None if not value or too_small or stuck else Execution(price, quantity, value, fee)

    def executed(self, order: Order, at: int, market_price: float) -> Fill | Unfilled:
        """The simulated outcome of `order` at a price."""
        execution = self.quote(order.side, market_price, order.quantity, order.spend)
        return (
            self.fill(order, at, execution)
            if execution
            else Unfilled(order.symbol, order.id, "below_minimum")
        )

    def fill(self, order: Order, filled_at: int, execution: Execution) -> Fill:
        """The record of `order` being executed."""
        _, quantity, value, fee = execution
        base, quote = self.symbol.split("/")
        with localcontext(EXACT):
            if order.side == "buy":
                after = base, self.cash - value, self.position + quantity - fee
            else:
                after = quote, self.cash + value - fee, self.position - quantity
        return Fill(
            self.symbol, self.group.last_fill_id + 1, order.id, filled_at, order.side, *execution, *after
        )


def cash_after(cash: Decimal, fill: Fill) -> Decimal:
    """For the fill of a user's own broker, whose fee comes out of the cash."""
    with localcontext(EXACT):
        return cash + (fill.value if fill.side == "sell" else -fill.value) - fill.fee


def one_balance[R: Record](records: Iterable[R], budgets: Iterable[float]) -> Iterator[R | Fill]:
    """The records of a user's own broker, with each fill's cash counted from the sum of `budgets`."""
    with localcontext(EXACT):
        cash = sum(map(as_decimal, budgets), Decimal(0))
    for record in records:
        if isinstance(record, Fill):
            cash = cash_after(cash, record)
            yield record._replace(cash_after=cash)
        else:
            yield record

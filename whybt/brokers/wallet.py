"""Spot balances, and the exact arithmetic of a market order."""

from decimal import ROUND_DOWN, Context, Decimal, localcontext
from typing import NamedTuple

from whybt.market.costs import AccountSettings, Costs, Side

# Wide enough that sums of amounts are exact, whatever decimal context the user's program has set.
_EXACT = Context(prec=80, rounding=ROUND_DOWN)
_SMALLEST = Decimal("1e-18")


def as_decimal(number: float) -> Decimal:
    """The decimal that `number` was written as: 0.1, not its binary neighbour."""
    return Decimal(str(number))


class Execution(NamedTuple):
    """The fee is in the asset received: the base on a buy and the quote on a sell."""

    price: Decimal
    quantity: Decimal
    value: Decimal
    fee: Decimal
    cash_after: Decimal
    position_after: Decimal


class Wallet:
    """Cash and one asset. An order is cut to what the balances cover, so neither goes below zero."""

    def __init__(self, account: AccountSettings) -> None:
        self.cash, self.position = as_decimal(account.cash), Decimal(0)
        self._costs = Costs(as_decimal(account.fee), as_decimal(account.slippage))
        self._step = max(as_decimal(account.lot_step), _SMALLEST)
        self._min_order = as_decimal(account.min_order)

    @property
    def sellable(self) -> Decimal:
        """The position in whole lots. The rest is dust."""
        return self._whole_lots(self.position)

    def quote(self, side: Side, market_price: float, most: Decimal | None = None) -> Execution | None:
        """What an order for everything, or for at `most` a quantity, would do. None if it is too small."""
        with localcontext(_EXACT):
            price = self._costs.fill_price(side, as_decimal(market_price))
            available = self.cash / price if side == "buy" else self.position
            quantity = self._whole_lots(available if most is None else min(most, available))
            value = (quantity * price).quantize(_SMALLEST)
            fee = self._costs.fee_on(quantity if side == "buy" else value).quantize(_SMALLEST)
            if side == "buy":
                cash, position = self.cash - value, self.position + quantity - fee
            else:
                cash, position = self.cash + value - fee, self.position - quantity
            # A single lot less its fee could never be sold again.
            stuck = side == "buy" and position < self._step
            # An all-in buy may leave a last digit unspent, which must not put it under the minimum.
            too_small = value + price * _SMALLEST + _SMALLEST < self._min_order
        if not value or too_small or stuck:
            return None
        return Execution(price, quantity, value, fee, cash, position)

    def settle(self, execution: Execution) -> None:
        self.cash, self.position = execution.cash_after, execution.position_after

    def _whole_lots(self, quantity: Decimal) -> Decimal:
        return _EXACT.multiply(_EXACT.divide_int(quantity, self._step), self._step)

"""The cost model, shared by the broker (in decimals) and the array scorer (in floats)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal, localcontext
from typing import Literal, NamedTuple

from pydantic import Field, field_validator

from whybt.errors import InputError
from whybt.settings import Settings

Side = Literal["buy", "sell"]

_MAX_RATE = 0.05
# Wide enough that sums of amounts are exact, whatever decimal context the user's program has set.
EXACT = Context(prec=80, rounding=ROUND_DOWN)
SMALLEST = Decimal("1e-18")
_USUAL_MIN_ORDER = Decimal(5)


def as_decimal(number: float) -> Decimal:
    """The decimal that `number` was written as: 0.1, not its binary neighbour."""
    return Decimal(str(number))


def round_down(amount: Decimal, step: Decimal) -> Decimal:
    return EXACT.multiply(EXACT.divide_int(amount, step), step)


def plain(amount: Decimal) -> str:
    """No exponent and no trailing zeros."""
    text = f"{amount:f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


class MarketRules(NamedTuple):
    """What a market accepts. Quantities are in the base asset, and orders in the quote asset."""

    lot_step: Decimal = SMALLEST
    quote_step: Decimal = SMALLEST
    min_quantity: Decimal = Decimal(0)
    max_quantity: Decimal = Decimal("Infinity")
    min_order: Decimal = Decimal(0)
    max_order: Decimal = Decimal("Infinity")

    def as_texts(self) -> dict[str, str]:
        return {name: str(value) for name, value in self._asdict().items()}

    @classmethod
    def from_texts(cls, texts: Mapping[str, str]) -> MarketRules:
        return cls(**{name: Decimal(text) for name, text in texts.items()})


class AccountSettings(Settings):
    """The money, and what trading costs."""

    cash: float = Field(default=10_000.0, gt=0, le=1e15)
    """Starting balance, in the quote currency."""

    fee: float = Field(default=0.001, ge=0)
    """Fee on each side as a fraction (0.001 is 0.1%). It comes out of the asset received."""

    slippage: float = Field(default=0.0, ge=0)
    """How much worse than the open each fill is, as a fraction."""

    lot_step: float | None = Field(default=None, ge=0, le=1e15)
    """Quantities are multiples of this. Unset: the exchange's step, or none for a file."""

    min_order: float | None = Field(default=None, ge=0)
    """The smallest order value, in the quote currency. Unset: the exchange's, or 5 for a file."""

    @field_validator("fee", "slippage")
    @classmethod
    def _is_a_fraction(cls, rate: float) -> float:
        if rate >= _MAX_RATE:
            raise InputError(f"{rate:g} would be {rate:.0%} a side. For {rate:g}%, write {rate / 100:g}.")
        return rate

    def rules(self, exchange: MarketRules | None = None) -> MarketRules:
        """The limits on orders. Settings can tighten an exchange's rules, and never loosen them."""
        rules = exchange or MarketRules(min_order=_USUAL_MIN_ORDER if self.min_order is None else Decimal(0))
        with localcontext(EXACT):
            step = max(math.ceil(as_decimal(self.lot_step or 0) / rules.lot_step), 1) * rules.lot_step
        min_order = max(rules.min_order, as_decimal(self.min_order or 0))
        return rules._replace(lot_step=step, min_order=min_order)


@dataclass(frozen=True)
class Costs[Number: (float, Decimal)]:
    fee: Number
    slippage: Number

    def fill_price(self, side: Side, market_price: Number) -> Number:
        return market_price * (1 + self.slippage if side == "buy" else 1 - self.slippage)

    def fee_on(self, received: Number) -> Number:
        return received * self.fee

    def round_trip(self, stake: Number) -> Number:
        """What is left of `stake` after buying and selling at an unchanged market price."""
        bought = stake / self.fill_price("buy", stake)
        proceeds = (bought - self.fee_on(bought)) * self.fill_price("sell", stake)
        return proceeds - self.fee_on(proceeds)

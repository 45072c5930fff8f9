"""The cost model, shared by the broker (in decimals) and the array scorer (in floats)."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, Literal, TypeVar

from pydantic import Field, field_validator

from whybt.errors import InputError
from whybt.settings import Settings

Side = Literal["buy", "sell"]
Number = TypeVar("Number", float, Decimal)

_MAX_RATE = 0.05


class AccountSettings(Settings):
    """The money, and what trading costs."""

    cash: float = Field(default=10_000.0, gt=0, le=1e15)
    """Starting balance, in the quote currency."""

    fee: float = Field(default=0.001, ge=0)
    """Fee on each side as a fraction (0.001 is 0.1%). It comes out of the asset received."""

    slippage: float = Field(default=0.0, ge=0)
    """How much worse than the open each fill is, as a fraction."""

    lot_step: float = Field(default=0.0, ge=0, le=1e15)
    """Order quantities are multiples of this amount of the base asset. 0: any quantity."""

    min_order: float = Field(default=5.0, ge=0)
    """The smallest order value, in the quote currency."""

    @field_validator("fee", "slippage")
    @classmethod
    def _is_a_fraction(cls, rate: float) -> float:
        if rate >= _MAX_RATE:
            raise InputError(f"{rate:g} would be {rate:.0%} a side. For {rate:g}%, write {rate / 100:g}.")
        return rate


@dataclass(frozen=True)
class Costs(Generic[Number]):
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
